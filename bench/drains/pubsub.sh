# shellcheck shell=bash disable=SC2034,SC2154 # bench/drain sets and reads the variables.
# Pub/Sub's encoding beside plain ndjson, both into an nginx that discards the request and acknowledges it.
peer_name='ndjson sink'

start_destination() {
  port=$(free_port)
  start_nginx "$port" "return 200 '{\"messageIds\":[\"1\"]}';"
  export GCE_METADATA_HOST=127.0.0.1:$port
}

sink_toml() {
  printf '%s\n' 'type = "pubsub"' 'project = "bench"' 'topic = "readings"' "endpoint = \"http://127.0.0.1:$port\"" \
    'credentials = "none"' 'proxy = "none"'
}

peer_toml() {
  printf '%s\n' 'type = "http"' 'format = "ndjson"' "url = \"http://127.0.0.1:$port\"" 'proxy = "none"'
}

reset_destination() { :; }
count_arrived() { :; }
