# shellcheck shell=bash disable=SC2154 # The variables are those of servers.sh and the scripts.
# What the agent uses once traffic has ended and everything is delivered.

idle_after=5 idle_for=5

idle_counters() {
  awk '/ctxt_switches:/ { switches += $2 } $1 == "write_bytes:" { written = $2 }
    END { printf "%.0f %.0f\n", switches, written }' "/proc/$agent_pid"/task/*/status "/proc/$agent_pid/io"
}

probe_idle() {
  local sent before after
  start_accepting_nginx
  start_agent < <(http_sink default "$peer_url" ndjson)
  sent=$(timed_load --url "$ingest_url" | jq .acknowledged)
  await_delivery "$sent" >/dev/null
  sleep "$idle_after"
  read -ra before < <(idle_counters)
  sleep "$idle_for"
  read -ra after < <(idle_counters)
  jq -n "{resident_bytes: $(agent_resident_bytes), switches: $((after[0] - before[0])),
    written_bytes: $((after[1] - before[1]))}"
}
