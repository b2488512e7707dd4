# Turns the records of single runs into one object for each row of a table.

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

# How far the runs lie apart, as a share of the highest. A wide spread means that the machine decided the figure.
def spread: if max == 0 then 0 else (max - min) / max end;

# One failed run leaves a side without a figure.
def side: if any(. == null) then null else {median: median, spread: spread} end;

def meets($target):
  if $target.bound == ">=" then . >= $target.limit
  elif $target.bound == "<=" then . <= $target.limit
  else . < $target.limit end;

def rows:
  to_entries | group_by(.value | [.work, .peer]) | sort_by(.[0].key)
  | map(map(.value) as $runs | $runs[0]
    | .ours = ($runs | map(.ours) | side)
    | .theirs = ($runs | map(.theirs) | side)
    | .target |= (if . == "" then null else split(" ") | {bound: .[0], limit: (.[1] | tonumber)} end)
    | .ratio = (if .peer != "" and .ours and .theirs then .ours.median / .theirs.median else null end)
    | (if .peer == "" then .ours.median else .ratio end) as $judged
    | .verdict = (if $judged == null then "failed" elif .target == null then ""
                  elif (.target as $target | $judged | meets($target)) then "met" else "missed" end));

def three_digits:
  if . == 0 then . else (2 - (log10 | floor)) as $shift
    | if $shift > 0 then (. * pow(10; $shift) | round) / pow(10; $shift)
      else (. / pow(10; -$shift) | round) * pow(10; -$shift) end end;
