# shellcheck shell=bash disable=SC2154 # The variables are those of servers.sh and the scripts.
# A timed load on each kind of server. Arguments are flags of outbox-loadgen.

probe_agent() {
  timed_load --agent "$bin/outboxd" --scratch "$scratch" "$@"
}

probe_redis() {
  start_redis
  timed_load --url "$peer_url" "$@"
}

probe_nginx() {
  start_accepting_nginx
  timed_load --url "$peer_url" "$@"
}

probe_slow_sync() {
  local library=$bin/outbox-slow-sync.so
  LD_PRELOAD=$library probe_agent --sink down --connections 1 --messages 20 |
    jq --exit-status '.p50_ms >= 5' >/dev/null || fail "the agent's syncs escape the delay"
  LD_PRELOAD=$library probe_agent "$@"
}
