#!/usr/bin/env bash
# Fetches the history of HEAD and of the commits named, and checks none of them out.
# A plain full checkout would bring the results branch too.
#
#   GITHUB_TOKEN   optional: for a private repository
set -euo pipefail
# shellcheck source=ci/common.sh
source "$(dirname "$0")/common.sh"

lend_token_to_git
options=(--quiet --no-tags)
[[ "$(git rev-parse --is-shallow-repository)" == false ]] || options+=(--unshallow)
git fetch "${options[@]}" --end-of-options origin "$(git rev-parse HEAD)" "$@"
