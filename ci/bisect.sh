#!/usr/bin/env bash
# Bisects on this runner, from the root of a clone. The exit status is that of `perfsuite bisect`.
#
#   BISECT_GOOD, BISECT_BAD   the two commits
#   PERFSUITE_DEVICE          hip, cuda or cpu: named, so that a dead driver cannot pass
#   BISECT_CASE, BISECT_ARCH, BISECT_WHAT, BISECT_THRESHOLD
#                             optional: -k, --arch, --what and --threshold
set -euo pipefail

for name in BISECT_GOOD BISECT_BAD PERFSUITE_DEVICE; do
  if [[ -z "${!name:-}" ]]; then
    echo "error: set $name" >&2
    exit 2
  fi
done

arguments=(--device "$PERFSUITE_DEVICE")
[[ -z "${BISECT_CASE:-}" ]] || arguments+=(-k "$BISECT_CASE")
[[ -z "${BISECT_ARCH:-}" ]] || arguments+=(--arch "$BISECT_ARCH")
[[ -z "${BISECT_WHAT:-}" ]] || arguments+=(--what "$BISECT_WHAT")
[[ -z "${BISECT_THRESHOLD:-}" ]] || arguments+=(--threshold "$BISECT_THRESHOLD")

report=$(mktemp)
trap 'rm -f "$report"' EXIT

# GitHub would obey a commit subject or a compiler's message that reads as a workflow command.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
[[ -z "${GITHUB_ACTIONS:-}" ]] || echo "::stop-commands::$token"
status=0
perfsuite bisect "${arguments[@]}" -- "$BISECT_GOOD" "$BISECT_BAD" 2>&1 | tee "$report" || status=$?
[[ -z "${GITHUB_ACTIONS:-}" ]] || echo "::$token::"

# Indented, it is one block of code, which nothing in it can end.
if [[ -n "${GITHUB_STEP_SUMMARY:-}" ]]; then
  { printf '## Bisection\n\n' && sed 's/^/    /' "$report"; } >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
