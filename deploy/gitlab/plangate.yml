# plangate's job templates. A job that extends one takes these variables:
#
#   PLANGATE_DOWNLOAD_URL   a static plangate binary for Linux, unless the image has plangate
#   PLANGATE_SHA256         optional: that binary's checksum
#   PLANGATE_GITLAB_TOKEN   an access token with the scope `api`, for the gate and the apply
#   PLANGATE_SERVER_URL     your plangate server, if you run one
#   PLAN_NAME               the plan's name, the same in the plan job and the apply job
#   TF_ROOT                 the root module's folder; default: the project's top
#   TF_COMMAND              terraform (default), tofu or terragrunt

.plangate-install:
  inherit: { default: [tags] }
  variables: { TF_IN_AUTOMATION: "1", TF_INPUT: "0", TG_NON_INTERACTIVE: "true" }
  before_script:
    - |
      set -eo pipefail
      tools=$(mktemp -d)
      export PATH="$PATH:$tools"
      if ! command -v plangate > /dev/null; then
        : "${PLANGATE_DOWNLOAD_URL:?set this CI/CD variable to the address of a static plangate binary for Linux}"
        wget -q -O "$tools/plangate" "$PLANGATE_DOWNLOAD_URL"
        if [ -n "$PLANGATE_SHA256" ]; then echo "$PLANGATE_SHA256  $tools/plangate" | sha256sum -c; fi
        chmod +x "$tools/plangate"
      fi
      if [ "$TF_COMMAND" = terragrunt ] && ! command -v terragrunt > /dev/null; then
        wget -q -O "$tools/terragrunt" "$TERRAGRUNT_DOWNLOAD_URL"
        chmod +x "$tools/terragrunt"
      fi

# With a server: it answers once the status is pending, so that auto-merge cannot come before the verdict.
.plangate-hold:
  image: alpine:3
  inherit: { default: [tags] }
  needs: []
  variables: { GIT_STRATEGY: none }
  rules: &plangate-merge-requests
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - &plangate-hold |
      if [ -n "$PLANGATE_SERVER_URL" ]; then
        wget -q -O /dev/null --header "JOB-TOKEN: $CI_JOB_TOKEN" --post-data "" "$PLANGATE_SERVER_URL/gitlab/hold"
      fi

# Name the job `plan`, followed by the plan's name.
.plangate-plan:
  extends: .plangate-install
  interruptible: true
  rules: *plangate-merge-requests
  script:
    - *plangate-hold
    - mkdir -p "$CI_PROJECT_DIR/tfplan-json/$PLAN_NAME"
    - cd "$CI_PROJECT_DIR/$TF_ROOT"
    - |
      "${TF_COMMAND:=terraform}" init
      "$TF_COMMAND" plan -lock=false -out=tfplan
      "$TF_COMMAND" show -json tfplan | plangate scrub - > "$CI_PROJECT_DIR/tfplan-json/$PLAN_NAME/plan.json"
  artifacts:
    paths: [tfplan-json]
    expire_in: 7 days
    access: developer

# With no server: it fails while the gate is closed. Put it in a stage after the plans.
.plangate-gate:
  extends: .plangate-install
  image: alpine:3
  interruptible: true
  dependencies: []
  variables: { GIT_STRATEGY: none }
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: always
  script:
    - plangate ci --wait 1800

# Whoever starts the job may set PLANGATE_ACK to codes that they accept now,
# and PLANGATE_SINCE to the commit last applied, so that every acknowledgement since then counts.
.plangate-apply:
  extends: .plangate-install
  needs: []
  resource_group: $PLAN_NAME
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
      when: manual
      allow_failure: true
  script:
    - cd "$CI_PROJECT_DIR/$TF_ROOT"
    - |
      "${TF_COMMAND:=terraform}" init
      "$TF_COMMAND" plan -lock-timeout=5m -out=tfplan
      "$TF_COMMAND" show -json tfplan |
        plangate verify "$PLAN_NAME=-" --since "${PLANGATE_SINCE:-$CI_COMMIT_BEFORE_SHA}" --ack "$PLANGATE_ACK"
      "$TF_COMMAND" apply -lock-timeout=5m tfplan
