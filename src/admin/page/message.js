// One message in a dialog, and what can be done with a dead letter.
import { call, callForText, sinkPath } from "./api.js";
import { button, find, make, setFigures, setText } from "./dom.js";
import { countOf, moment } from "./format.js";
import { payloadOf } from "./payload.js";

/** @typedef {import("./api.js").Standing} Standing */

const dialog = /** @type {HTMLDialogElement} */ (find("#message"));

/** @type {Record<string, string>} */
const reasons = {
  turn: "waiting for its turn",
  backoff: "waiting to be retried",
  ordering_key: "behind an earlier message with its key",
  receiver: "with the receiver",
  paused: "the sink is paused",
  backing_off: "the sink is backing off",
  circuit_open: "the circuit is open",
  orphaned: "the sink is not configured",
};

/** @param {Standing} standing */
export function describe({ state, attempts, class: kind, died_at, blocks_key, waiting_for }) {
  const parts = [
    kind ? `dead (${kind})` : state,
    died_at && moment(died_at),
    waiting_for && (reasons[waiting_for] || waiting_for),
    attempts && countOf(attempts, "attempt"),
    blocks_key && "blocks its ordering key",
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @type {(sink: string, which: object) => Promise<string>} */
export async function requeue(sink, which) {
  const { requeued, corrupt_skipped } = await call(sinkPath(sink, "dead/requeue"), which);
  dialog.close();
  return `${countOf(requeued, "message")} requeued${corrupt_skipped ? `; ${corrupt_skipped} corrupt, and skipped` : ""}`;
}

/** @type {(sink: string, id: string) => Promise<string | void>} */
async function deleteForGood(sink, id) {
  if (!confirm(`Delete this dead letter for good? It will never reach ${sink}.`)) return;
  const { deleted } = await call(sinkPath(sink, "dead/delete"), { ids: [id] });
  dialog.close();
  return `${countOf(deleted, "message")} deleted`;
}

/** @type {(sink: string, id: string) => HTMLElement} */
export function deadLetterActions(sink, id) {
  const again = button("Requeue", "", () => requeue(sink, { ids: [id] }));
  return make(
    "span",
    "actions end",
    again,
    button("Delete", "danger", () => deleteForGood(sink, id))
  );
}

/** @type {(id: string, sink: string, standing: Standing) => HTMLElement} */
function standingCard(id, sink, standing) {
  const bar = make("div", "bar", make("strong", "", sink), make("span", "quiet", describe(standing)));
  if (standing.state === "dead") bar.append(deadLetterActions(sink, id));
  return make("div", "card", bar, make("code", "reply", standing.last_error || ""));
}

/** @param {string} id */
export async function openMessage(id) {
  const reply = await callForText(`messages/${encodeURIComponent(id)}`);
  /** @type {import("./api.js").Message & {sinks: Record<string, Standing>}} */
  const message = JSON.parse(reply);
  /** @type {[string, unknown][]} */
  const facts = [
    ["Topic", message.topic],
    ["Received", message.received_at],
    ["Content type", message.content_type],
    ["Priority", message.priority],
    ["Ordering key", message.ordering_key],
    ...Object.entries(message.headers || {}),
    ...Object.entries(message.attributes || {}),
  ];
  setText(find("h3", dialog), message.id);
  setFigures(
    dialog,
    facts.filter(([, value]) => value !== undefined).map(([name, value]) => [name, `${value}`])
  );
  const standings = Object.entries(message.sinks).map(([sink, standing]) => standingCard(message.id, sink, standing));
  find(".standings", dialog).replaceChildren(...standings);
  const { title, text } = payloadOf(reply, message.payload_base64);
  setText(find("h4", dialog), title);
  setText(find("pre", dialog), text);
  setText(find(".error", dialog), "");
  dialog.showModal();
}
