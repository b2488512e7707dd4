// From a status to plain words: what is wrong, and what to do about it.
import { backlogOf } from "./api.js";
import { countOf, duration, moment } from "./format.js";

/**
 * @typedef {"good" | "plain" | "warn" | "bad"} Tone
 * @typedef {{tone: Tone, label: string, why?: string, reply?: string, next?: string}} Diagnosis
 * @typedef {{tone: Tone, title: string, text: string, about: string}} Notice
 */

/** @type {[RegExp, string][]} The first that fits counts. */
const causes = [
  [/^HTTP 40[137]/, "The receiver refuses the credentials."],
  [/^HTTP (3\d\d|40[45]|410)/, "The receiver does not take messages at this URL."],
  [/^HTTP 429/, "The receiver asks for fewer requests."],
  [/^HTTP 50[234]/, "The receiver is down or overloaded."],
  [/^HTTP 5/, "The receiver fails while handling messages."],
  [/^HTTP 4/, "The receiver turns messages down."],
  [/resolve|translate host/i, "The receiver's name cannot be looked up."],
  [/certificate|\bTLS\b|\bSSL\b/, "A secure connection to the receiver cannot be made."],
  [/connection refused/i, "Nothing is listening at the receiver's address."],
  [/timed out/i, "The receiver does not answer in time."],
  [/lease/, "Workers take messages but do not settle them in time."],
  [/connect/i, "The receiver cannot be reached."],
];

// Longer than a healthy sink leaves a message waiting.
const lateSeconds = 300;
const dayMilliseconds = 86400 * 1000;

/** @type {(sink: import("./api.js").Sink) => Diagnosis} */
function diagnoseFailure(sink) {
  const reply = sink.last_error || "";
  const cause = causes.find(([pattern]) => pattern.test(reply));
  const when = sink.backoff_seconds > 0 ? `Next attempt in ${duration(sink.backoff_seconds)}.` : "Retrying.";
  const isOpen = sink.state === "circuit_open";
  return {
    tone: isOpen ? "bad" : "warn",
    label: isOpen ? "Circuit open" : sink.state === "backing_off" ? "Backing off" : "Retrying",
    why: cause ? cause[1] : "Delivery is failing.",
    reply,
    next: `${when} Messages wait on disk, and go out by themselves once this is fixed.`,
  };
}

/** @type {(name: string, sink: import("./api.js").Sink) => Diagnosis} */
export function diagnose(name, sink) {
  if (sink.state === "orphaned") {
    return {
      tone: "bad",
      label: "Orphaned",
      why: "It has messages, but is no longer in the configuration.",
      next: "Configure it again and reload, or hand its messages to another sink with the command above.",
      reply: `outboxd move ${name} --to OTHER`,
    };
  }
  if (sink.state === "paused") {
    return { tone: "warn", label: "Paused", why: "An operator paused it. Its messages wait until it is resumed." };
  }
  const isFailing = sink.retrying > 0 || (sink.failures_in_a_row > 0 && backlogOf(sink) > 0);
  if (sink.state !== "ok" || isFailing) return diagnoseFailure(sink);
  if (sink.dead > 0) {
    const blocked = sink.blocked_keys > 0 ? `, blocking ${countOf(sink.blocked_keys, "ordering key")}` : "";
    return {
      tone: sink.blocked_keys > 0 ? "bad" : "warn",
      label: "Dead letters",
      why: `${countOf(sink.dead, "message")} could not be delivered${blocked}.`,
      next: "Dead letters are kept with the receiver's reply. Fix the cause, then requeue them.",
    };
  }
  if (sink.oldest_age_seconds > lateSeconds) {
    const why = sink.leased > 0 ? "It is working through a backlog." : "Messages wait, and none is in flight.";
    return { tone: "warn", label: "Behind", why, next: "Check its workers, or its concurrency and rate_limit." };
  }
  return { tone: "good", label: "OK" };
}

/** @type {(status: import("./api.js").Status) => Notice[]} */
export function noticesOf({ storage, draining, jobs }) {
  /** @type {Notice[]} */
  const notices = [];
  /** @type {(tone: Tone, title: string, text: string, about?: string) => unknown} */
  const add = (tone, title, text, about = "storage") => notices.push({ tone, title, text, about });
  const makeRoom = "Get the largest backlog moving, free some disk, or raise storage.max_size and reload.";
  if (storage.state === "failing") add("bad", "Writes are failing", storage.error || "");
  else if (storage.state === "full") add("bad", "The store is full, and refuses new messages", makeRoom);
  else if (storage.state === "urgent_only") add("bad", "The store takes only urgent messages", makeRoom);
  else if (storage.seconds_until_full !== null && storage.seconds_until_full < 3600) {
    add("warn", "The store will be full within an hour", makeRoom);
  }
  for (const incident of storage.incidents) {
    // Incidents stay on record for good, but must not hide the next problem.
    const isRecent = Date.now() - Date.parse(incident.at) < dayMilliseconds;
    add(
      !isRecent ? "plain" : incident.lost_messages > 0 ? "bad" : "warn",
      `The database was found damaged at ${moment(incident.at)}`,
      `Cause: ${incident.cause}. ${countOf(incident.recovered_messages, "message")} recovered, ` +
        `${incident.lost_messages} lost. The old file is kept at ${incident.set_aside}.`
    );
  }
  if (draining) add("warn", "The agent is draining", "It refuses new messages until “outboxd drain --undo”.", "ingest");
  for (const job of jobs) add("plain", `Running: ${job.name}`, `${Math.floor(job.progress * 100)}% done`);
  return notices;
}
