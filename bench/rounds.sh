# shellcheck shell=bash disable=SC2154 # The variables are those of common.sh and the scripts.
# Measures a table of rows, for bench/compare and bench/sweep.
#
# A side of a row is "FIELD PROBE ARGUMENT...". A probe is a function probe_NAME in bench/probes that starts servers on
# empty data and prints its figures as a JSON object. Each round goes through all rows, so that the two sides of a row
# take turns and drift in the machine's speed hits both. Rows that name the same probe share its run in each round.
for probes in "$root"/bench/probes/*.sh; do
  # shellcheck source=/dev/null
  source "$probes"
done

only='' rows=()

usage() {
  cat <<END
Usage: bench/${0##*/} [OPTIONS]

  --runs N       Runs of each side of each row [$runs]
  --seconds N    Length of a run [$seconds]
  --only TEXT    Only the rows that contain this text, in any letter case
END
}

# Usage: row WORK TARGET SIDE [PEER ITS_SIDE]
# A target such as '>= 2' bounds the ratio of the sides, or without a peer the figure itself. It may be empty.
row() {
  local cells
  cells=$(printf '%s|' "$@")
  [[ ${cells,,} != *"${only,,}"* ]] || rows+=("$cells")
}

# Usage: sample PROBE ARGUMENT... Prints the probe's figures in this round, which are none if it failed.
sample() {
  local file
  file=$scratch/round/$(md5sum <<<"$*" | cut -c -32)
  if [[ ! -e $file ]]; then
    sync --file-system "$scratch" # Or this run would pay for deleting the last one's data.
    # In the background, since `set -e` would not hold to the left of `||`.
    (at_exit stop_jobs; "probe_$1" "${@:2}") >"$file" &
    wait $! || { echo "${0##*/}: this run failed: $*" >&2 && echo '{}' >"$file"; }
    rm -rf "$scratch/data" "$scratch/peer"
  fi
  cat "$file"
}

# Sets `figure` to a side's, or to null.
measure() {
  local words
  read -ra words <<<"$1"
  sample "${words[@]:1}" >"$scratch/figures"
  figure=$(jq ".${words[0]}" "$scratch/figures")
}

measure_row() {
  local work target side peer peer_side ours figure
  IFS='|' read -r work target side peer peer_side _ <<<"$1"
  measure "$side"
  ours=$figure figure=null
  [[ ! $peer ]] || measure "$peer_side"
  record "$work" "$ours" "$peer" "$figure" "${side%% *}" "$target"
}

measure_rows() {
  local cells
  ((${#rows[@]})) || fail "no row contains '$only'" 2
  prepare outboxd outbox-loadgen outbox-bench-pull outbox-slow-sync
  cd "$root/bench" || exit
  for ((run = 1; run <= runs; run++)); do
    rm -rf "$scratch/round"
    mkdir "$scratch/round"
    for cells in "${rows[@]}"; do
      measure_row "$cells"
    done
  done
}

print_rows() {
  print_table "Medians of $runs runs of $seconds s"
}
