# shellcheck shell=bash
# Stands in for the person who types a page's examples. SCRATCH and BOOTSTRAP are set for it.
set -eo pipefail
trap 'jobs -p | xargs -r kill 2>/dev/null; wait' EXIT

# Gives an end to what would run until Ctrl-C, and notes a failure even where `set -e` would not.
streammill() {
  local more=()
  case "$1 $*" in
  *" --until "* | *" --for "*) ;;
  land\ * | run\ *) more=(--until end) ;;
  watch\ * | follow\ *) more=(--for 0.1s) ;;
  serve\ *) exec streammill "$@" --port 0 >"$SCRATCH/greeting" ;;
  esac
  # A template is filled in before it is used, and a prompt is answered.
  find . -maxdepth 1 -name '*.yaml' -size +0 -exec sed -i "s/localhost:9092/$BOOTSTRAP/" {} +
  if [ /dev/stdin -ef /dev/null ]; then
    command streammill "$@" "${more[@]}" <<<"correct horse battery"
  else
    command streammill "$@" "${more[@]}"
  fi || { echo "streammill $*" >>"$SCRATCH/failed" && return 1; }
}

await_server() {
  until grep -qs '^Listening on ' "$SCRATCH/greeting"; do kill -0 $! && sleep 0.05 || return; done
  read -r _ _ server _ <"$SCRATCH/greeting"
}

curl() {
  local words=("${@//http:\/\/127.0.0.1:8470/${server:?no server is running}}")
  command curl --disable --noproxy '*' --fail-with-body "${words[@]}" ||
    { echo "curl $*" >>"$SCRATCH/failed" && return 1; }
}
