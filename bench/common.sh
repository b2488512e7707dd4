# shellcheck shell=bash
# What the comparison scripts share.
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
PATH=$root/build/release:$PATH:/usr/sbin
export LC_ALL=C

fail() {
  echo "${0##*/}: $1" >&2
  exit "${2:-1}"
}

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

median() {
  jq --slurp 'sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2' <<<"$*"
}

# How far the runs lie apart, as a percentage of the best. A wide spread means that the machine decided the ratio.
spread() {
  jq --slurp '100 * (max - min) / max' <<<"$*"
}

# Usage: table_row WORK "OUR FIGURES" PEER "ITS FIGURES"
table_row() {
  local ours theirs
  ours=$(median "$2")
  theirs=$(median "$4")
  printf '| %-36s | %9.0f | %5.0f%% | %-13s | %9.0f | %5.0f%% | %5.2f |\n' "$1" \
    "$ours" "$(spread "$2")" "$3" "$theirs" "$(spread "$4")" "$(jq -n "$ours / $theirs")"
}

# Usage: print_table METHOD ROWS_FILE
print_table() {
  echo "Events a second: $1, on $(nproc) cores and $(findmnt -nfo FSTYPE -T "$2")."
  echo
  echo "| Work                                 |   outboxd | Spread | Peer          |  Its rate | Spread | Ratio |"
  echo "|--------------------------------------|----------:|-------:|---------------|----------:|-------:|------:|"
  cat "$2"
}
