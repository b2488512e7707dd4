# shellcheck shell=bash
# What every script here starts with: options, binaries, a scratch directory and the record of results.
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
bin='' scratch=$root/build
export LC_ALL=C no_proxy=127.0.0.1
unset "${!OUTBOXD_@}" # They would aim the commands at somebody's real agent.
# shellcheck source=bench/servers.sh
source "$root/bench/servers.sh"
# shellcheck source=bench/clients.sh
source "$root/bench/clients.sh"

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

at_exit() {
  # shellcheck disable=SC2064 # The argument is the command.
  trap "$1" EXIT
  trap 'exit 1' INT TERM # A trapped signal waits for the run in progress, which cleans up after itself.
}

# Usage: prepare TARGET...
# Builds, and turns `scratch` into a new directory that goes, with every process started, when the script ends.
prepare() {
  "$root/scripts/install-packages" compare
  [[ $bin ]] || "$root/scripts/build" "$@"
  bin=$(realpath "${bin:-$root/build/release}")
  PATH=$bin:$PATH:/usr/sbin
  ulimit -n hard
  mkdir -p "$scratch"
  scratch=$(mktemp -d "$(realpath "$scratch")/${0##*/}.XXXXXX")
  chmod a+rx "$scratch" # Some servers refuse to run as root.
  at_exit "stop_jobs; rm -rf ${scratch@Q}"
}

# Usage: record WORK FIGURE PEER ITS_FIGURE [FIELD TARGET]. Notes one run of a row; the field's name decides the unit.
record() {
  jq -nc --arg work "$1" --argjson ours "$2" --arg peer "$3" --argjson theirs "$4" --arg field "${5-rate}" \
    --arg target "${6-}" '$ARGS.named' >>"$scratch/records"
  echo "$1: $2${3:+, $3 $4}" >&2
}

# Usage: report table|chart
report() {
  jq --slurp --raw-output -L "$root/bench/report" --from-file "$root/bench/report/$1.jq" "$scratch/records"
}

# Usage: print_table METHOD. Fails if a run did.
print_table() {
  printf '%s, on %s cores and %s.\n\n' "$1" "$(nproc)" "$(findmnt -nfo FSTYPE -T "$scratch")"
  report table | tee "$scratch/table"
  ! grep -q '| failed' "$scratch/table"
}
