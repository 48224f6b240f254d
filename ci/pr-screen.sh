#!/usr/bin/env bash
# Builds and emulates a pull request for every arch, on any machine, and names the shards to time it.
#
#   PR_BASE, PR_HEAD   the two commits
#   PR_REPORTS         the folder for screening.json
#   PR_FULL            optional: true has every case timed
set -euo pipefail
# shellcheck source=ci/common.sh
source "$(dirname "$0")/common.sh"

require PR_BASE PR_HEAD PR_REPORTS
arguments=(--reports "$PR_REPORTS")
[[ "${PR_FULL:-}" != true ]] || arguments+=(--all)

unheeded perfsuite ci screen "${arguments[@]}" -- "$PR_BASE" "$PR_HEAD"
