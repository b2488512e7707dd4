# shellcheck shell=bash disable=SC2154 # The variables are those of servers.sh and the scripts.
# The time of each long command on a number of messages, while a producer sends to another topic.

# Usage: note_time NAME CHECK SECONDS. The check is a jq condition on the reply.
note_time() {
  jq --exit-status "$2" "$scratch/reply" >/dev/null || fail "$1 answered $(head -c 500 "$scratch/reply")"
  jq -n "{$1_ms: (1000 * ($3))}"
}

# Usage: time_command NAME CHECK COMMAND...
time_command() {
  local started=$EPOCHREALTIME
  "${@:3}" >"$scratch/reply"
  note_time "$1" "$2" "$EPOCHREALTIME - $started"
}

# Usage: time_call PATH CHECK BODY. By curl's clock, since its start-up would pad the shorter time and flatter the ratio.
time_call() {
  note_time "${1##*/}" "$2" "$(admin "$1" --json "$3" --output "$scratch/reply" --write-out '%{time_total}')"
}

count_exported() {
  outboxd export | wc -l
}

time_commands() {
  local producer_pid
  outbox-loadgen stress --url "$ingest_url" --topic live --rate 2000 --duration 1h >"$scratch/live" 2>/dev/null &
  producer_pid=$!
  time_command send ".accepted == $1" outboxd send --json --topic readings "$2"
  time_call /v1/verify ".ok and .messages >= $1" '{}'
  time_call /v1/backup '.bytes > 0' "{\"path\":\"$OUTBOXD_DATA_DIR/backup.db\"}"
  pull "$1" --batch 1000 --workers 8 --reject >/dev/null
  time_call /v1/sinks/default/dead/requeue ".requeued == $1" '{"all":true}'
  pull "$1" --batch 1000 --workers 8 >/dev/null
  time_call /v1/sinks/default/replay ".replayed == $1" '{"since":"1h"}'
  stop_all "$producer_pid"
  jq --exit-status '.errors == 0 and .problems == ["interrupted"]' "$scratch/live" >/dev/null ||
    fail "ingest suffered: $(<"$scratch/live")"

  stop_agent # Export reads only a stopped agent.
  time_command export ". >= $1" count_exported
}

probe_commands() {
  local events=$scratch/events-$1.ndjson
  [[ -e $events ]] || make_events "$1" "$events"
  start_agent <<END
sinks.default = { type = "pull", topics = ["readings"] }
sinks.live = { type = "pull", topics = ["live"] }
END
  time_commands "$1" "$events" >"$scratch/times"
  jq --slurp add "$scratch/times"
}
