# shellcheck shell=bash disable=SC2034,SC2154,SC2016 # The variables are bench/drain's, and $SYS is the broker's.
# The broker has its default limits and no subscriber. The peer sends no properties.
peer_name="mosquitto_pub"
port='' received_before=0

start_destination() {
  port=$(free_port)
  printf 'listener %s 127.0.0.1\nallow_anonymous true\nsys_interval 1\n' "$port" >"$scratch/mosquitto.conf"
  mosquitto -c "$scratch/mosquitto.conf" 2>"$scratch/mosquitto.log" &
  await_port "$port"
  # mosquitto_pub -l stops at the first acknowledgement with its last packet id, and those repeat after 65,535.
  split --lines 65000 "$events" "$scratch/part."
}

sink_toml() { printf 'type = "mqtt"\nurl = "mqtt://127.0.0.1:%s"\ntopic = "readings"\n' "$port"; }

# The broker brings this figure up to date every other second.
received() {
  sleep 2.5
  mosquitto_sub -h 127.0.0.1 -p "$port" -t '$SYS/broker/publish/messages/received' -C 1 -W 5
}

reset_destination() { received_before=$(received); }

run_peer() {
  local part
  for part in "$scratch"/part.*; do
    mosquitto_pub -h 127.0.0.1 -p "$port" -V 5 -q 1 -t readings -l <"$part"
  done
}

count_arrived() { echo $(($(received) - received_before)); }
