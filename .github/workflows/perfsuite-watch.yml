# Opens an issue if a shard's night is missing. It has a schedule of its own, since a job for a dead
# runner waits a day before it fails.
name: perfsuite watch

on:
  schedule:
    - cron: "17 9 * * *" # after the nightly has had its time
  workflow_dispatch:

permissions: {}

concurrency: perfsuite-watch

jobs:
  watch:
    name: Look for missing nights
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      issues: write # one for the whole fleet
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          ref: ${{ github.event.repository.default_branch }}
          persist-credentials: false
      - name: Install perfsuite
        run: bash .github/perfsuite/install.sh
      - name: Hold the results against the fleet
        run: bash "$PERFSUITE_CI/watch.sh"
        env:
          GITHUB_TOKEN: ${{ github.token }}
