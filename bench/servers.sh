# shellcheck shell=bash disable=SC2034,SC2154 # The variables are shared with common.sh and the scripts.
# Starts and stops the agent and its peers, on loopback and under $scratch.
agent_pid='' ingest_url='' admin_url='' admin_token='' peer_pid='' peer_url=''

# Reads the kernel's table, so that the search knocks on nobody's door.
port_in_state() {
  grep -qsE "^ *[0-9]+: [0-9A-F]+:$(printf %04X "$1") [0-9A-F:]+ $2 " /proc/net/tcp /proc/net/tcp6
}

# Below the ports that the kernel hands to outgoing connections.
free_port() {
  local port
  for port in $(shuf -i 20000-32000 -n 100); do
    port_in_state "$port" '..' || { echo "$port" && return; }
  done
  fail "found no free port"
}

await_port() {
  local listening=0A
  for _ in {1..400}; do
    port_in_state "$1" "$listening" && return
    sleep 0.05
  done
  fail "nothing came to listen on port $1"
}

stop_all() {
  kill "$@" 2>/dev/null || true
  wait "$@" 2>/dev/null || true
}

stop_jobs() {
  local running
  mapfile -t running < <(jobs -p)
  stop_all "${running[@]}"
}

# Usage: start_agent <TOML. On empty data; the `outboxd` commands then find it.
start_agent() {
  export OUTBOXD_DATA_DIR=$scratch/data
  rm -rf "$OUTBOXD_DATA_DIR"
  cat >"$scratch/outboxd.toml"
  outboxd serve --config "$scratch/outboxd.toml" --listen 127.0.0.1:0 --admin-listen 127.0.0.1:0 2>"$scratch/agent.log" &
  agent_pid=$!
  until [[ -s $OUTBOXD_DATA_DIR/admin.url && -s $OUTBOXD_DATA_DIR/ingest.url ]]; do
    kill -0 "$agent_pid" 2>/dev/null || fail "the agent did not start: $(tail "$scratch/agent.log")"
    sleep 0.02
  done
  ingest_url=$(xargs <"$OUTBOXD_DATA_DIR/ingest.url") admin_url=$(xargs <"$OUTBOXD_DATA_DIR/admin.url")
  admin_token=$(<"$OUTBOXD_DATA_DIR/admin.token")
}

# Usage: http_sink NAME URL FORMAT
http_sink() {
  printf '[sinks.%s]\ntype = "http"\nurl = "%s/"\nformat = "%s"\n' "$@"
}

stop_agent() {
  stop_all "$agent_pid"
}

agent_resident_bytes() {
  awk '$1 == "VmRSS:" { printf "%.0f\n", $2 * 1024 }' "/proc/$agent_pid/status"
}

# Usage: start_peer SCHEME PORT COMMAND...
start_peer() {
  "${@:3}" >"$scratch/peer.log" 2>&1 &
  peer_pid=$! peer_url=$1://127.0.0.1:$2
  (await_port "$2") || fail "$3 did not start: $(tail "$scratch/peer.log")"
}

stop_peer() {
  stop_all "$peer_pid"
  rm -rf "$scratch/peer"
}

start_redis() {
  local port
  port=$(free_port)
  mkdir "$scratch/peer"
  # Rewriting the log is off because it would only cost Redis time: a stream that is only appended to cannot shrink.
  start_peer redis "$port" redis-server --bind 127.0.0.1 --port "$port" --dir "$scratch/peer" \
    --maxclients 16000 --tcp-backlog 4096 --appendonly yes --appendfsync always --save '' --auto-aof-rewrite-percentage 0
}

# Usage: start_nginx PORT ACTION [HTTP_DIRECTIVES]
start_nginx() {
  mkdir "$scratch/peer"
  cp "$root/bench/nginx.conf" "$scratch/peer"
  echo "${3-} server { listen 127.0.0.1:$1 backlog=4096; $2 }" >"$scratch/peer/site.conf"
  start_peer http "$1" nginx -p "$scratch/peer" -c nginx.conf -e stderr
}

start_accepting_nginx() {
  start_nginx "$(free_port)" 'return 202;'
}
