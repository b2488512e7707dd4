# shellcheck shell=bash disable=SC2034,SC2154 # The variables are bench/drain's.
# The peer syncs as often as the sink must: after each 1,000 events.
peer_name="dd"

start_destination() { :; }
sink_toml() { printf 'type = "file"\npath = "%s"\n' "$scratch/out.ndjson"; }
reset_destination() { rm -f "$scratch/out.ndjson"; }
run_peer() { dd if="$events" of="$scratch/out.ndjson" bs=241000 oflag=dsync status=none; }
count_arrived() { wc -l <"$scratch/out.ndjson"; }
