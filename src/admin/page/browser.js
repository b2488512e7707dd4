// The list of a sink's dead letters, or of what waits for it.
import { call, sinkPath } from "./api.js";
import { button, field, find, handler, make, setChildren, setText } from "./dom.js";
import { deadLetterActions, describe, openMessage, requeue } from "./message.js";

/** @typedef {import("./api.js").Message & import("./api.js").Standing} Listed */

const pageSize = 20;
const sinkField = field("#filter-sink");
const listField = field("#filter-list");
const list = find("#messages");

let cursor = "";
let latestLoad = 0;
// The dead letters' count when the list was last checked against the status.
let deadCount = -1;

/** @returns {Record<string, string>} Those that are set. */
function filters() {
  const kind = listField.value === "dead" ? field("#filter-class").value.trim() : "";
  const all = { topic: field("#filter-topic").value.trim(), class: kind };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => value));
}

/** @type {(sink: string, message: Listed) => HTMLElement} */
function row(sink, message) {
  const open = button(message.id, "plain id", () => openMessage(message.id));
  return make(
    "li",
    "",
    make("div", "", open, make("div", "quiet", message.topic || "")),
    make("div", "", make("code", "", message.last_error || ""), make("div", "quiet", describe(message))),
    message.state === "dead" ? deadLetterActions(sink, message.id) : ""
  );
}

async function load({ more = false, limit = pageSize } = {}) {
  const [thisLoad, sink] = [++latestLoad, sinkField.value];
  const query = new URLSearchParams({ ...filters(), limit: `${limit}`, cursor: more ? cursor : "" });
  const page = await call(sinkPath(sink, `${listField.value}?${query}`));
  if (thisLoad === latestLoad) show(sink, page, more);
}

/** @type {(sink: string, page: {messages: Listed[], next_cursor: ?string}, more: boolean) => void} */
function show(sink, page, more) {
  const [isDead, chosen] = [listField.value === "dead", filters()];
  const hadFocus = list.contains(document.activeElement);
  if (!more) list.replaceChildren();
  for (const message of page.messages) list.append(row(sink, message));
  if (hadFocus) find("#browser-title").focus({ preventScroll: true });
  cursor = page.next_cursor || "";

  const isEmpty = list.children.length === 0;
  const isFiltered = Object.keys(chosen).length > 0;
  const nothing = isFiltered
    ? "Nothing matches."
    : isDead
      ? `${sink} has no dead letters.`
      : `Nothing waits for ${sink}.`;
  setText(find("#no-messages"), isEmpty ? nothing : "");
  find("#more").hidden = !cursor;
  find("#filter-class").hidden = !isDead;
  Object.assign(find("#requeue-all"), {
    hidden: isEmpty || !isDead,
    textContent: isFiltered ? "Requeue all that match" : "Requeue all",
    onclick: handler(() => requeue(sink, isFiltered ? chosen : { all: true })),
  });
}

/** @param {string} sink whose dead letters to go to */
export async function browse(sink) {
  /** @type {HTMLFormElement} */ (find("#filters")).reset();
  sinkField.value = sink;
  await load();
  find("#browser-title").focus();
}

/**
 * Follows the status: the sinks that there are, and changes to the dead letters on show.
 * @param {import("./api.js").Status} status
 */
export async function updateBrowser({ sinks }) {
  const names = Object.keys(sinks);
  if (names.length === 0) return;
  const chosen = names.includes(sinkField.value) ? sinkField.value : names.find((name) => sinks[name].dead) || names[0];
  setChildren(
    sinkField,
    names.map((name) => new Option(name))
  );
  if (sinkField.value !== chosen) sinkField.value = chosen;
  const { dead } = sinks[chosen];
  // New dead letters come last, so they do not change a list that has more pages.
  const isCurrent = dead === deadCount || (dead > deadCount && cursor !== "");
  deadCount = dead;
  if (!isCurrent && listField.value === "dead") await load({ limit: Math.max(list.children.length, pageSize) });
}

find("#filters").onsubmit = sinkField.onchange = listField.onchange = handler(() => load());
find("#more").onclick = handler(() => load({ more: true }));
