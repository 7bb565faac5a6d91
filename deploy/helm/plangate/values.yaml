image:
  # Required: where you pushed the image built from deploy/Dockerfile.
  repository: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret of yours whose keys are settings, such as PLANGATE_GITHUB_WEBHOOK_SECRET.
# Without one, the log gives a link that creates the GitHub App.
existingSecret: ""
# Settings that are not secret, such as PLANGATE_GITLAB_URL.
env: {}

# More than one needs PostgreSQL.
replicas: 1

postgresql:
  # A Secret of yours that holds a postgres:// URL. Without one, plangate uses SQLite on a volume.
  existingSecret: ""
  key: url

# The SQLite volume.
persistence:
  existingClaim: ""
  storageClass: ""
  size: 1Gi

service:
  type: ClusterIP
  port: 80

# Exposes the routes that a forge calls, and neither /metrics nor /setup.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

resources:
  requests: { cpu: 100m, memory: 256Mi }

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
# For a private certificate authority, or the _FILE form of a secret.
extraVolumes: []
extraVolumeMounts: []
