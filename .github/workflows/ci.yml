name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    name: Lint and test
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Install micromamba
        run: >-
          "$CONDA/bin/conda" create --yes --quiet --prefix "$RUNNER_TEMP/mamba"
          --override-channels --channel conda-forge micromamba
      - name: Run every check
        run: PATH="$PATH:$RUNNER_TEMP/mamba/bin" .ci/run
