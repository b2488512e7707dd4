# shellcheck shell=bash
# What every script here starts with: options, binaries and a scratch directory.
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
bin='' scratch=$root/build
export LC_ALL=C no_proxy=127.0.0.1
unset "${!OUTBOXD_@}" # They would aim the commands at somebody's real agent.
# shellcheck source=bench/servers.sh
source "$root/bench/servers.sh"

fail() {
  echo "${0##*/}: $1" >&2
  exit "${2:-1}"
}

# Usage: parse_options "NAME..." ARGUMENT...
# Each --NAME VALUE sets the variable of that name. One that held a number must be given a number.
parse_options() {
  local names=" $1 bin scratch " name
  shift
  while (($#)); do
    if [[ $1 == -h || $1 == --help ]]; then
      usage
      echo "  --scratch DIR  Where the servers keep their data, which decides the disk that is measured [$scratch]"
      echo "  --bin DIR      Use the binaries there, and build nothing"
      exit
    fi
    name=${1#--}
    [[ $1 == --* && $names == *" $name "* ]] || fail "unknown argument $1; try --help" 2
    (($# > 1)) || fail "$1 needs a value" 2
    [[ ! ${!name} =~ ^[0-9]+$ || $2 =~ ^[1-9][0-9]*$ ]] || fail "$1 takes a whole number above 0" 2
    printf -v "$name" %s "$2"
    shift 2
  done
}

# Builds, and turns `scratch` into a new directory that goes, with every process started, when the script ends.
prepare() {
  "$root/scripts/install-packages" compare
  [[ $bin ]] || "$root/scripts/build"
  bin=$(realpath "${bin:-$root/build/release}")
  PATH=$bin:$PATH:/usr/sbin
  ulimit -n hard
  mkdir -p "$scratch"
  scratch=$(mktemp -d "$(realpath "$scratch")/${0##*/}.XXXXXX")
  chmod a+rx "$scratch" # Some servers refuse to run as root.
  trap 'stop_jobs; rm -rf "$scratch"' EXIT
  trap 'exit 1' INT TERM # A trapped signal waits for the run in progress, which cleans up after itself.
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
