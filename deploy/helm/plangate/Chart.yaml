apiVersion: v2
name: plangate
description: Reviews Terraform and OpenTofu plans on pull requests, and gates the merge
type: application
version: 0.1.0
appVersion: 0.1.0
