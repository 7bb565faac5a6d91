name: plangate
description: Puts plangate on the PATH and, given a saved plan, uploads it for review without its secrets.

inputs:
  download-url:
    description: The address of a plangate binary for Linux. Not needed where the runner has plangate.
  sha256:
    description: The binary's SHA-256, to be checked.
  plan:
    description: The file that `plan -out` wrote, from the working directory.
  name:
    description: The plan's name, such as `prod`. Give `plangate verify` the same one.
    default: default
  working-directory:
    description: The root module's folder.
    default: .
  command:
    description: "`terraform`, `tofu` or `terragrunt`."
    default: terraform
  retention-days:
    description: How long the upload is kept.
    default: "7"

runs:
  using: composite
  steps:
    - shell: bash
      env:
        PLANGATE_DOWNLOAD_URL: ${{ inputs.download-url }}
        PLANGATE_SHA256: ${{ inputs.sha256 }}
      run: . "$GITHUB_ACTION_PATH/install.sh"
    - if: inputs.plan != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        TF_COMMAND: ${{ inputs.command }}
        SAVED_PLAN: ${{ inputs.plan }}
      run: |
        "$TF_COMMAND" show -json "$SAVED_PLAN" | plangate scrub - > "$RUNNER_TEMP/plan.json"
    - if: inputs.plan != ''
      uses: actions/upload-artifact@v4
      with:
        name: tfplan-${{ inputs.name }}
        path: ${{ runner.temp }}/plan.json
        retention-days: ${{ inputs.retention-days }}
        if-no-files-found: error
        overwrite: true
