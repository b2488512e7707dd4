// The verdict, the notices, a card for each sink, and the storage.
import { backlogOf, call, sinkPath } from "./api.js";
import { browse } from "./browser.js";
import { diagnose, noticesOf } from "./diagnosis.js";
import { copyOf, find, handler, make, setChildren, setFigures, setText } from "./dom.js";
import { count, duration, moment, size } from "./format.js";

/** @type {import("./diagnosis.js").Tone[]} */
const worstFirst = ["bad", "warn", "good"];
/** @type {Map<string, HTMLElement>} Cards are kept and updated, so that the keyboard's focus stays put. */
const cards = new Map();

/** @type {(tone: string, text: string) => void} */
export function showVerdict(tone, text) {
  find("#verdict").dataset.tone = tone;
  setText(find("#verdict"), text);
  document.title = `${text} · outboxd`;
}

/** @type {(name: string, sink: import("./api.js").Sink, diagnosis: import("./diagnosis.js").Diagnosis) => void} */
function showSink(name, sink, { tone, label, why = "", reply = "", next = "" }) {
  const card = cards.get(name) || copyOf("#sink");
  cards.set(name, card);
  card.dataset.tone = tone;
  card.setAttribute("aria-label", name);
  const toggle = sink.state === "paused" ? "Resume" : "Pause";
  const texts = { h3: name, ".badge": label, ".why": why, ".reply": reply, ".next": next, ".toggle": toggle };
  for (const [selector, text] of Object.entries(texts)) setText(find(selector, card), text);

  const control = (/** @type {string} */ action) =>
    handler(async () => `${name}: ${(await call(sinkPath(name, action), {})).status}`);
  const isHeld = sink.state === "paused" || sink.state === "orphaned";
  const canRetry = !isHeld && (sink.state !== "ok" || sink.retrying > 0);
  const showDead = handler(() => browse(name));
  Object.assign(find(".toggle", card), { hidden: sink.state === "orphaned", onclick: control(toggle.toLowerCase()) });
  Object.assign(find(".retry", card), { hidden: !canRetry, onclick: control("retry-now") });
  Object.assign(find(".dead", card), { hidden: sink.dead === 0, onclick: showDead });

  /** @type {[string, string][]} */
  const figures = [
    ["Backlog", count(backlogOf(sink))],
    ["Oldest", backlogOf(sink) > 0 ? duration(sink.oldest_age_seconds) : "–"],
    ["Backlog size", size(sink.pending_bytes)],
    ["Dead letters", count(sink.dead)],
    ["Delivered", count(sink.delivered)],
    ["Last delivery", sink.last_success ? moment(sink.last_success) : "Never"],
  ];
  if (sink.dropped > 0) figures.push(["Dropped", count(sink.dropped)]);
  setFigures(card, figures);
}

/** @param {string[]} names */
function arrangeCards(names) {
  for (const name of cards.keys()) if (!names.includes(name)) cards.delete(name);
  const list = find("#sinks");
  const wanted = names.map((name) => /** @type {HTMLElement} */ (cards.get(name)));
  const isComplete = wanted.length === list.children.length && wanted.every((card) => card.isConnected);
  const isInOrder = wanted.every((card, i) => card === list.children[i]);
  // A button must not move from under the pointer.
  if (isComplete && (isInOrder || list.matches(":hover"))) return;
  const focused = document.activeElement;
  list.replaceChildren(...wanted);
  if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
}

/** @param {import("./api.js").Store} storage */
function showStorage(storage) {
  const card = find("#storage");
  const fraction = storage.used_bytes / Math.max(storage.capacity_bytes, 1);
  const forecast = storage.seconds_until_full;
  card.dataset.tone = storage.state === "ok" ? "good" : storage.state === "cleaning" ? "warn" : "bad";
  setText(find(".badge", card), storage.state === "ok" ? "OK" : storage.state.replace("_", " "));
  setText(find(".forecast", card), `${Math.round(fraction * 100)}% used`);
  find("progress", card).setAttribute("value", `${fraction}`);
  setFigures(card, [
    ["In use", size(storage.used_bytes)],
    ["Capacity", size(storage.capacity_bytes)],
    ["Growth", storage.growth_bytes_per_second > 0 ? `${size(storage.growth_bytes_per_second)}/s` : "None"],
    ["Full in", forecast === null ? "–" : duration(forecast)],
    ["Files", size(storage.database_bytes + storage.wal_bytes)],
    ["Free on disk", size(storage.free_disk_bytes)],
  ]);
}

/** @param {import("./diagnosis.js").Notice} notice */
function noticeCard({ tone, title, text }) {
  const card = make("div", "card notice", make("strong", "", title), make("p", "quiet", text));
  card.dataset.tone = tone;
  return card;
}

/** @param {import("./api.js").Status} status */
export function showOverview(status) {
  const sinks = Object.entries(status.sinks).map(([name, sink]) => ({ name, sink, ...diagnose(name, sink) }));
  sinks.sort((a, b) => worstFirst.indexOf(a.tone) - worstFirst.indexOf(b.tone));
  for (const each of sinks) showSink(each.name, each.sink, each);
  arrangeCards(sinks.map(({ name }) => name));
  const notices = noticesOf(status);
  setChildren(find("#notices"), notices.map(noticeCard));
  showStorage(status.storage);

  const tone = worstFirst.find((level) => [...notices, ...sinks].some((each) => each.tone === level)) || "good";
  const troubled = sinks.filter((each) => each.tone !== "good").map(({ name }) => name);
  troubled.unshift(...new Set(notices.filter((each) => each.tone !== "plain").map(({ about }) => about)));
  const named = troubled.length > 3 ? [...troubled.slice(0, 2), `${troubled.length - 2} more`] : troubled;
  showVerdict(tone, tone === "good" ? "All is well" : `Needs attention: ${named.join(", ")}`);
}
