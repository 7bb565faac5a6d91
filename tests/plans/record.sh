#!/usr/bin/env bash
# Applies a case's before/, then plans its after/ and prints the plan as JSON. For the cases that need only the
# providers random and local, which are taken from $TOOLS/plugins.
#
#   record.sh CASE [HCL-FILE [CODE-FOLDER]] > CASE/plan.json
#
# HCL-FILE is added to the code before planning; CODE-FOLDER stands in for after/. The "recipe" in expect.json may
# give the "tool", a command to run "first", and "options" for the plan.
set -euo pipefail
case=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

for platform in "$TOOLS"/plugins/*/hashicorp/*/*/*; do
  mirrored="$work/mirror/providers.example/hashicorp/${platform##*/hashicorp/}"
  mkdir -p "$mirrored"
  ln -sf "$(realpath "$platform")"/* "$mirrored"
done
printf 'provider_installation {\n  filesystem_mirror { path = "%s/mirror" }\n}\n' "$work" >"$work/cli.tfrc"
export TF_CLI_CONFIG_FILE="$work/cli.tfrc" CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 TF_INPUT=0

recipe() { jq -r ".recipe.$1" "$case/expect.json"; }
tool=$(recipe 'tool // "terraform"')
mapfile -t first < <(recipe 'first[]?')
mapfile -t options < <(recipe 'options[]?')
run() { "$tool" -chdir="$work/run" "$1" -no-color "${@:2}"; }

cp -r "$case/before" "$work/run"
run init >&2
run apply -auto-approve >&2
[ ${#first[@]} = 0 ] || run "${first[@]}" >&2

find "$work/run" -name .terraform -prune -o -type f \( -name '*.tf' -o -name '*.tofu' -o -name '*.tf.json' -o -name '*.tfvars' \) -exec rm {} +
cp -r "${3:-$case/after}/." "$work/run"
[ -z "${2:-}" ] || cp "$2" "$work/run/added.tf"
run init >&2
run plan -out=saved.tfplan "${options[@]}" >&2
run show -json saved.tfplan
