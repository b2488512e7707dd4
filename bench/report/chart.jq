# An SVG with a bar for each ratio that has a floor as its target, and a mark at that target.
include "rows";

[rows[] | select(.ratio and .target.bound == ">=")]
| {width: 760, left: 350, span: 340, top: 44, step: 26} as $page
| (map(.ratio, .target.limit) | max | ceil) as $most
| ($page.top + length * $page.step) as $bottom
| def x: $page.left + . * $page.span / $most | round;
"<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 \($page.width) \($bottom + 32)' width='\($page.width)' role='img'>
<title>outboxd's rate as a multiple of each peer's, with its target</title>
<style>
svg { --page: #fff; --ink: #1f2328; --faint: #59636e; --grid: #d1d9e0; --met: #218bff; --missed: #e16f24 }
@media (prefers-color-scheme: dark) { svg { --page: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --grid: #3d444d } }
text { font: 13px system-ui, sans-serif; fill: var(--ink) }
.page { fill: var(--page) } .faint { fill: var(--faint) } .grid { fill: var(--grid) } .target { fill: var(--ink) }
.met { fill: var(--met) } .missed { fill: var(--missed) }
</style>
<rect class='page' width='100%' height='100%' rx='6'/>
<text class='faint' x='\($page.left - 12)' y='25' text-anchor='end'>Rate as a multiple of the peer's</text>",
( ["met", 0, 12], ["missed", 64, 12], ["target", 150, 2] | . as [$name, $offset, $width] | ($page.left + $offset) as $x
  | "<rect class='\($name)' x='\($x)' y='14' width='\($width)' height='12'/>"
  + "<text class='faint' x='\($x + $width + 6)' y='25'>\($name)</text>" ),
( range(0; $most + 1; $most / 8 | ceil)
  | "<rect class='grid' x='\(x)' y='\($page.top - 4)' width='1' height='\($bottom - $page.top + 4)'/>"
  + "<text class='faint' x='\(x)' y='\($bottom + 18)' text-anchor='middle'>\(.)×</text>" ),
( to_entries[] | ($page.top + .key * $page.step) as $y | .value
  | "<text x='\($page.left - 12)' y='\($y + 15)' text-anchor='end'>\(.work | @html)"
  + " <tspan class='faint'>vs \(.peer | @html)</tspan></text>"
  + "<rect class='\(.verdict)' x='\($page.left)' y='\($y + 4)' width='\((.ratio | x) - $page.left)' height='14'/>"
  + "<rect class='target' x='\((.target.limit | x) - 1)' y='\($y + 1)' width='2' height='20'/>"
  + "<text x='\($page.width - 16)' y='\($y + 15)' text-anchor='end'>\(.ratio | three_digits)×</text>" ),
"</svg>"
