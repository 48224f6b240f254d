#!/usr/bin/env bash
# `asv continuous` over the cases that pr-compare.sh found changed, with the same variables.
# It is there to be read: asv's table decides nothing, so this exits 0 whatever it shows.
set -euo pipefail
# shellcheck source=ci/common.sh
source "$(dirname "$0")/common.sh"

require PR_HEAD PERFSUITE_DEVICE PERFSUITE_ARCH PR_REPORTS
shard=${PR_SHARD:-1/1}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# asv's records count as history, which an unmerged commit is not.
export PERFSUITE_STORE=$scratch/store PERFSUITE_ASV_PLAN=$scratch/plan.json
[[ "${PR_IS_FORK:-}" != true ]] || export PERFSUITE_CACHE=$scratch/cache
config=asv.conf.json
[[ ! -e asv.perfsuite.json ]] || config=asv.perfsuite.json

continuous() {
  local base
  base=$(perfsuite ci asv-plan "$PR_REPORTS/$PERFSUITE_ARCH-${shard%/*}.json" "$PERFSUITE_ASV_PLAN") &&
    asv continuous --config "$config" --no-only-changed -- "$base" "$PR_HEAD"
}
logged() { continuous 2>&1 | tee "$scratch/log"; }

unheeded logged || true
# The table and what follows it; if there is none, everything.
sed -n '/^| Change/,$p' "$scratch/log" >"$scratch/table"
[[ -s "$scratch/table" ]] || cp "$scratch/log" "$scratch/table"
summarise "asv continuous" "$scratch/table"
