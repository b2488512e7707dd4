# shellcheck shell=bash disable=SC2034,SC2154 # The variables are bench/drain's.
# The broker is librdkafka's mock, inside a kcat that waits for input. The peer has the sink's acks and idempotence,
# but sends no headers.
peer_name="kcat"
broker='' topic='' topics_used=0

start_destination() {
  mkfifo "$scratch/silence"
  # While kcat waits it ignores SIGTERM, so it is stopped by the end of its input.
  sleep infinity >"$scratch/silence" &
  kcat -P -b "127.0.0.1:$(free_port)" -t idle -X test.mock.num.brokers=1 <"$scratch/silence" 2>"$scratch/mock.log" &
  until broker=$(grep -soP 'replaced with \K127\.0\.0\.1:\d+' "$scratch/mock.log"); do
    kill -0 $! || fail "the mock cluster did not start: $(<"$scratch/mock.log")"
    sleep 0.05
  done
}

sink_toml() { printf 'type = "kafka"\nbrokers = "%s"\ntopic = "%s"\n' "$broker" "$topic"; }

# The mock cannot empty a topic. Asking for a new one creates it, with four partitions.
reset_destination() {
  topic=events$((++topics_used))
  kcat -L -b "$broker" -t "$topic" >/dev/null
}

run_peer() { kcat -P -b "$broker" -t "$topic" -X acks=all -X enable.idempotence=true -l "$events"; }

count_arrived() {
  local partition
  for partition in 0 1 2 3; do
    kcat -Q -b "$broker" -t "$topic:$partition:-1"
  done | awk '{ total += $NF } END { print total }'
}
