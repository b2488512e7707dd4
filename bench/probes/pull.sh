# shellcheck shell=bash disable=SC2154 # The variables are those of servers.sh and the scripts.
# Workers that claim and settle a backlog which was queued beforehand.

pulled_a_second=500000 # Only sizes the backlog.

probe_pull_agent() {
  local messages=$((seconds * pulled_a_second))
  start_agent </dev/null
  queue "$ingest_url" "$messages" >/dev/null
  pull "$messages"
}

probe_pull_redis() {
  local messages=$((seconds * pulled_a_second))
  start_redis
  queue "$peer_url" "$messages" >/dev/null
  redis-cli -e -u "$peer_url" XGROUP CREATE readings workers 0 >/dev/null
  outbox-bench-pull --url "$peer_url" --messages "$messages"
}
