#!/usr/bin/env bash
# One shard's verdict on a pull request. The exit status is that of `perfsuite compare`.
#
#   PR_BASE, PR_HEAD                   the two commits
#   PERFSUITE_DEVICE, PERFSUITE_ARCH   named, so that a dead driver or another card cannot pass
#   PR_REPORTS                         the folder for ARCH-I.json
#   PR_SHARD, PR_FULL                  optional: I/N, and true to time unchanged cases too
#   PR_IS_FORK                         optional: true leaves the runner's store and cache out of it
set -euo pipefail
# shellcheck source=ci/common.sh
source "$(dirname "$0")/common.sh"

require PR_BASE PR_HEAD PERFSUITE_DEVICE PERFSUITE_ARCH PR_REPORTS
shard=${PR_SHARD:-1/1}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
[[ "${PR_IS_FORK:-}" != true ]] || export PERFSUITE_STORE=$scratch/store PERFSUITE_CACHE=$scratch/cache

arguments=(--device "$PERFSUITE_DEVICE" --arch "$PERFSUITE_ARCH" --shard "$shard")
[[ "${PR_FULL:-}" != true ]] || arguments+=(--all)

judge() {
  local status=0
  perfsuite compare "${arguments[@]}" --json --markdown "$scratch/verdict.md" -- "$PR_BASE" "$PR_HEAD" \
    >"$PR_REPORTS/$PERFSUITE_ARCH-${shard%/*}.json" || status=$?
  [[ ! -e "$scratch/verdict.md" ]] || tee -a "${GITHUB_STEP_SUMMARY:-/dev/null}" <"$scratch/verdict.md"
  return "$status"
}

mkdir -p "$PR_REPORTS"
unheeded judge
