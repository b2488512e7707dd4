# shellcheck shell=bash disable=SC2154 # The variables are those of servers.sh and the scripts.
# What the size of a backlog costs. Usage: PROBE MESSAGES

probe_outage() {
  outbox-loadgen outage --agent "$bin/outboxd" --scratch "$scratch" --batch 100 --messages "$1" --restart --max-errors 0
}

# Of 200 calls on one connection. The fragment only makes curl repeat the call.
median_call_ms() {
  admin "$1#[1-200]" --output /dev/null --write-out '%{time_total}\n' | jq --slurp 'sort[length / 2] * 1000'
}

# Adds and takes the same bursts at any depth, so that the depth holds and the rates differ by nothing else.
probe_depth() {
  local burst=100000 status scrape
  start_agent </dev/null
  queue "$ingest_url" "$1" >/dev/null
  status=$(median_call_ms /v1/status)
  scrape=$(median_call_ms /metrics)
  for _ in $(seq $((3 * seconds + 1))); do
    queue "$ingest_url" "$burst"
    pull "$burst" --batch 1000 --workers 8
  done >"$scratch/bursts"
  # The first burst is left out: in a small store it pays for warming up.
  jq --slurp ".[2:] | def rate(kind): map(1 / select(kind).rate) | length / add;
    {status_ms: $status, scrape_ms: $scrape, ingest_rate: rate(.acknowledged), drain_rate: rate(.settled)}" \
    "$scratch/bursts"
}
