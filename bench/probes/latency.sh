# shellcheck shell=bash disable=SC2154 # The variables are those of servers.sh and the scripts.
# Latency in a store so small that cleanup and checkpoints never rest.

early_evictions() {
  admin /v1/status | jq .storage.early_evictions
}

# Usage: probe_cleaning FORMAT LOAD_FLAG...
probe_cleaning() {
  local port evicted=0 fills=0
  port=$(free_port)
  start_agent < <(printf '[storage]\nmax_size = "4MiB"\n' && http_sink default "http://127.0.0.1:$port" "$1")
  local target=(--url "$ingest_url" --receiver-port "$port" --format "$1")
  # Fills it with history.
  while ((evicted == 0 && fills++ < 10)); do
    outbox-loadgen stress "${target[@]}" --batch 100 --connections 1 --messages 20000 >/dev/null
    evicted=$(early_evictions)
  done
  timed_load "${target[@]}" "${@:2}"
  (($(early_evictions) > evicted)) || fail "no cleanup ran"
}

# The peak is this round's rate of single events in and out.
probe_half_peak() {
  local rate
  rate=$(sample agent | jq '.end_to_end_rate / 2 | floor')
  probe_cleaning single --rate "$rate"
}
