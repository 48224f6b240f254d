#!/usr/bin/env bash
# Installs the perfsuite that requirements.txt names, outside the workspace, which a checkout wipes.
# Run it from the repository's root. It prints the variables that the later steps need.
#
#   PERFSUITE_HOME     holds environments and stores. Default: ~/.local/share/perfsuite
#   PERFSUITE_PYTHON   Python 3.11 or later. Default: python3
#   PIP_CONSTRAINT     a runner's own pins, such as the hip-python that matches its ROCm
set -euo pipefail

folder=.github/perfsuite
requirements=$folder/requirements.txt
wanted=$(sed -E 's/(^|[[:space:]])#.*//' "$requirements")
# By its bare name, pip would install whatever a stranger has published under it.
if ! grep -qiE '^[[:space:]]*(perfsuite(\[[^]]*\])?[[:space:]]*@|[./]|(git\+|https:))' <<<"$wanted" ||
  grep -qiE '^[[:space:]]*perfsuite(\[[^]]*\])?[[:space:]]*([=<>~!;]|$)' <<<"$wanted"; then
  echo "error: $requirements must name perfsuite by a git URL or a wheel, as its comments show" >&2
  exit 2
fi

home=${PERFSUITE_HOME:-$HOME/.local/share/perfsuite}
python=${PERFSUITE_PYTHON:-python3}
shopt -s nullglob
key=$({
  "$python" --version
  cat "$requirements" "$folder"/*.whl ${PIP_CONSTRAINT:+"$PIP_CONSTRAINT"}
} | sha256sum | cut -c1-16)
venv=$home/environments/$key

mkdir -p "$home/environments"
(
  flock 9 # the runners of one host start their nights together
  if [[ ! -e "$venv/installed" ]]; then
    "$python" -m venv --clear "$venv"
    "$venv/bin/python" -m pip install --quiet --requirement "$requirements"
    touch "$venv/installed"
  fi
) 9>"$venv.lock" >&2

scripts=$("$venv/bin/python" -P -c 'from perfsuite.paths import shipped; print(shipped("ci"))')
store=${PERFSUITE_STORE:-$home/stores/${GITHUB_REPOSITORY:-$(basename "$PWD")}}
if [[ -n "${GITHUB_ENV:-}" ]]; then
  printf 'PERFSUITE_CI=%s\nPERFSUITE_STORE=%s\n' "$scripts" "$store" >>"$GITHUB_ENV"
  echo "$venv/bin" >>"$GITHUB_PATH"
fi
printf 'export PERFSUITE_CI=%q PERFSUITE_STORE=%q PATH=%q\n' "$scripts" "$store" "$venv/bin:$PATH"
