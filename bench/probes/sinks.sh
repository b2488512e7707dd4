# shellcheck shell=bash disable=SC2154 # The variables are those of servers.sh and the scripts.
# One topic with many sinks. Usage: PROBE SINKS LOAD_FLAG...

start_with_sinks() {
  local sink
  start_agent < <(for sink in $(seq "$1"); do http_sink "sink-$sink" "$2" ndjson; done)
}

probe_fan_in() {
  start_with_sinks "$1" "http://127.0.0.1:$(free_port)"
  timed_load --url "$ingest_url" "${@:2}"
}

# An event counts once, when all sinks have it.
probe_fan_out() {
  local started sent finished
  start_accepting_nginx
  start_with_sinks "$1" "$peer_url"
  started=$EPOCHREALTIME
  sent=$(timed_load --url "$ingest_url" "${@:2}" | jq .acknowledged)
  finished=$(await_delivery "$sent")
  jq -n "{end_to_end_rate: ($sent / ($finished - $started))}"
}
