# Shared by the scripts in this folder.
# shellcheck shell=bash

require() {
  local name
  for name in "$@"; do
    if [[ -z "${!name:-}" ]]; then
      echo "error: set $name" >&2
      exit 2
    fi
  done
}

# unheeded COMMAND... GitHub would obey a commit subject or a compiler's message in its output that
# reads as a workflow command. And it cancels a job by signalling the shell alone.
unheeded() {
  if [[ -z "${GITHUB_ACTIONS:-}" ]]; then
    "$@"
    return
  fi
  local token status=0
  token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$token"
  "$@" &
  trap 'kill -TERM $! && wait $! || true' INT TERM
  wait $! || status=$?
  trap - INT TERM
  printf '\n::%s::\n' "$token"
  return "$status"
}

# summarise TITLE FILE. Indented, the file is one block of code, which nothing in it can end.
summarise() {
  [[ -n "${GITHUB_STEP_SUMMARY:-}" ]] || return 0
  { printf '## %s\n\n' "$1" && tail -c 500000 "$2" | tr -d '\r' | sed 's/^/    /'; } \
    >>"$GITHUB_STEP_SUMMARY"
}

# Lets git reach the repository with the job's token, which is then written nowhere.
lend_token_to_git() {
  [[ -n "${GITHUB_TOKEN:-}" && -n "${GITHUB_SERVER_URL:-}" ]] || return 0
  local index=${GIT_CONFIG_COUNT:-0} secret
  secret=$(printf 'x-access-token:%s' "$GITHUB_TOKEN" | base64 | tr -d '\n')
  export "GIT_CONFIG_KEY_$index=http.$GITHUB_SERVER_URL/.extraheader"
  export "GIT_CONFIG_VALUE_$index=AUTHORIZATION: basic $secret"
  export GIT_CONFIG_COUNT=$((index + 1))
}
