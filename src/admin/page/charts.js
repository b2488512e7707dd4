// Accepted, delivered and backlog over the last minutes. The agent keeps no history, so it starts with the page.
import { backlogOf } from "./api.js";
import { copyOf, find, setText } from "./dom.js";
import { count, duration } from "./format.js";

/** @typedef {{at: number, accepted: number, delivered: number, backlog: number}} Sample `at` is in seconds */

const spanMin = 30;
const spanMax = 600;
/** @type {{key: keyof Sample, name: string, unit: string}[]} */
const series = [
  { key: "accepted", name: "Accepted", unit: "/s" },
  { key: "delivered", name: "Delivered, all sinks", unit: "/s" },
  { key: "backlog", name: "Backlog, all sinks", unit: "" },
];
const figures = series.map(() => find("#charts").appendChild(copyOf("#chart")));

/** @type {Sample[]} With rates. */
let samples = [];
/** @type {Sample | undefined} With totals. */
let previous;

/** @param {import("./api.js").Status} status */
function record(status) {
  const sinks = Object.values(status.sinks);
  const totals = {
    at: performance.now() / 1000,
    accepted: status.accepted,
    delivered: sinks.reduce((sum, sink) => sum + sink.delivered, 0),
    backlog: sinks.reduce((sum, sink) => sum + backlogOf(sink), 0),
  };
  const before = previous;
  previous = totals;
  if (!before) return;
  // Totals fall when the agent restarts or a sink goes.
  const rate = (/** @type {keyof Sample} */ key) => Math.max(totals[key] - before[key], 0) / (totals.at - before.at);
  samples = samples.filter(({ at }) => at > totals.at - spanMax);
  samples.push({ ...totals, accepted: rate("accepted"), delivered: rate("delivered") });
}

/** @type {(figure: HTMLElement, of: typeof series[0]) => void} */
function draw(figure, { key, name, unit }) {
  setText(find(".name", figure), name);
  if (samples.length === 0) return setText(find("strong", figure), "–");
  const last = samples[samples.length - 1];
  const span = Math.max(last.at - samples[0].at, spanMin);
  const peak = Math.max(...samples.map((sample) => sample[key]));
  const x = (/** @type {Sample} */ sample) => 100 - (100 * (last.at - sample.at)) / span;
  const points = samples.map((sample) => `${x(sample)},${100 - (95 * sample[key]) / (peak || 1)}`).join(" ");
  find("polyline", figure).setAttribute("points", points);
  find("polygon", figure).setAttribute("points", `${x(samples[0])},100 ${points} 100,100`);
  find("svg", figure).setAttribute("aria-label", `${name} over the last ${duration(span)}`);
  setText(find("strong", figure), count(last[key]) + unit);
  setText(find(".span", figure), `Last ${duration(span)}`);
  setText(find(".peak", figure), `Peak ${count(peak)}${unit}`);
}

/** @param {import("./api.js").Status} status */
export function showCharts(status) {
  record(status);
  series.forEach((each, i) => draw(figures[i], each));
}
