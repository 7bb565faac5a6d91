#!/usr/bin/env bash
# Makes this folder's plans again. Needs `terraform` on PATH, and no provider.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp -r "$here"/. "$work"
export CHECKPOINT_DISABLE=1

apply() { terraform init >/dev/null && terraform apply -auto-approve >/dev/null; }
plan() { terraform plan -out tfplan >/dev/null && terraform show -json tfplan >"$here/$1.json"; }

for env in dev prod; do
  (cd "$work/folders/code/envs/$env" && apply && plan "folders/$env")
  (cd "$work/workspaces/code" && terraform workspace new "$env" >/dev/null && apply && plan "workspaces/$env")
  (cd "$work/var-files/code" && rm -f terraform.tfstate && cp "$env.tfvars" terraform.tfvars && apply && plan "var-files/$env")
done
(cd "$work/lifecycle/before" && apply && cp ../after/main.tf . && plan lifecycle/plan)
