#!/usr/bin/env bash
# Reports the shards whose night is missing. Arguments go on to `perfsuite ci watch`.
#
#   GITHUB_TOKEN   optional: to read a private repository, and to file the issue
set -euo pipefail
# shellcheck source=ci/common.sh
source "$(dirname "$0")/common.sh"

lend_token_to_git
unheeded perfsuite ci watch "$@"
