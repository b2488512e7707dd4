# The rows as a Markdown table, without the columns that no row fills.
include "rows";

def with_commas: if length > 3 and (contains(".") | not) then (.[:-3] | with_commas) + "," + .[-3:] else . end;
def number: three_digits | tostring | with_commas;

def in_unit_of($field):
  if $field | endswith("rate") then "\(number)/s"
  elif $field | endswith("_ms") then "\(number) ms"
  elif $field | contains("bytes") | not then number
  elif . >= 1048576 then "\(. / 1048576 | number) MiB"
  else "\(number) B" end;

def side_cells($field):
  if . then (.median | in_unit_of($field)), (if .spread > 0 then "\(100 * .spread | round)%" else "" end)
  else "", "" end;

def cells:
  .field as $field | (.peer == "") as $is_absolute
  | [.work, (.ours | side_cells($field)), .peer, (.theirs | side_cells($field)), (.ratio | if . then number else "" end),
     (.target | if . then "\(.bound) \(.limit | if $is_absolute then in_unit_of($field) else . end)" else "" end),
     .verdict];

def column:
  (map(length) | max) as $width | (.[0] | IN("Work", "Beside", "Result")) as $is_text
  | map((" " * ($width - length) // "") as $gap | if $is_text then . + $gap else $gap + . end)
  | [.[0], "-" * ($width - 1) + (if $is_text then "-" else ":" end)] + .[1:];

[["Work", "outboxd", "Spread", "Beside", "Its figure", "Spread", "Ratio", "Target", "Result"], (rows[] | cells)]
| transpose | map(select(.[1:] | any(. != "")) | column) | transpose[] | "| \(join(" | ")) |"
