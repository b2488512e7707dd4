# shellcheck shell=bash disable=SC2154 # The variables are those of servers.sh and the scripts.
# Talks to the servers that servers.sh started.

# Usage: admin PATH CURL_FLAG...
admin() {
  curl --silent --show-error --fail-with-body --oauth2-bearer "$admin_token" "${@:2}" "$admin_url$1"
}

# A single request that fails makes the run fail.
timed_load() {
  outbox-loadgen stress --duration "$seconds" --max-errors 0 "$@"
}

# Usage: queue URL MESSAGES
queue() {
  outbox-loadgen stress --url "$1" --messages "$2" --batch 100 --max-errors 0
}

# Usage: pull MESSAGES FLAG...
pull() {
  outbox-bench-pull --url "$admin_url" --token "$admin_token" --messages "$@"
}

# Usage: await_delivery MESSAGES
# Looks seldom, to leave the cores to the work, and prints the agent's own time of the last delivery to any sink.
await_delivery() {
  local status last deadline=$((SECONDS + 300))
  while
    sleep 0.25
    status=$(admin /v1/status)
    [[ $status =~ \"(pending|leased|retrying)\":[1-9] ]]
  do
    ((SECONDS < deadline)) || fail "the backlog did not drain: $status"
  done
  last=$(jq --exit-status --raw-output "[.sinks[]] | select(all(.delivered == $1)) | map(.last_success) | max" \
    <<<"$status") || fail "not all $1 messages were delivered: $status"
  date -d "$last" +%s.%N
}

# Usage: make_events MESSAGES FILE. Has an agent write the load generator's events as JSON Lines.
make_events() {
  start_agent <<<"sinks.default = { type = 'file', path = '$2' }"
  queue "$ingest_url" "$1" >/dev/null
  await_delivery "$1" >/dev/null
  stop_agent
  chmod a+r "$2"
}
