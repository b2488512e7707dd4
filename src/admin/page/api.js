// The admin API, and the token that opens it. docs/openapi.yaml describes the replies in full.

/**
 * @typedef {{state: string, pending: number, leased: number, retrying: number, dead: number, delivered: number,
 *   dropped: number, pending_bytes: number, blocked_keys: number, oldest_age_seconds: number,
 *   backoff_seconds: number, failures_in_a_row: number, last_success: ?string, last_error: ?string}} Sink
 * @typedef {{at: string, cause: string, set_aside: string, recovered_messages: number, lost_messages: number}} Incident
 * @typedef {{state: string, error: ?string, used_bytes: number, capacity_bytes: number, database_bytes: number,
 *   wal_bytes: number, free_disk_bytes: number, growth_bytes_per_second: number, seconds_until_full: ?number,
 *   incidents: Incident[]}} Store
 * @typedef {{version: string, draining: boolean, accepted: number, storage: Store,
 *   jobs: {name: string, progress: number}[], sinks: Record<string, Sink>}} Status
 * @typedef {{state: string, attempts?: number, class?: string, died_at?: string, blocks_key?: boolean,
 *   waiting_for?: string, last_error?: ?string}} Standing
 * @typedef {{id: string, topic?: string, priority?: number, content_type?: string, received_at?: string,
 *   ordering_key?: string, headers?: Record<string, string>, attributes?: Record<string, string>,
 *   payload_base64?: string}} Message
 */

// Kept for this tab alone, so that a reload stays signed in.
export const token = {
  get: () => sessionStorage.getItem("token") || "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value.trim()),
};

export class Unauthorized extends Error {}

/**
 * The reply's text. With a body, the call is a POST.
 * @param {string} path after /v1/
 * @param {object} [body]
 */
export async function callForText(path, body) {
  if (/[^ -~]/.test(token.get())) throw new Unauthorized();
  // A hung agent must not look like a quiet one. A change may take as long as it needs.
  const patience = new AbortController();
  if (!body) setTimeout(() => patience.abort(), 10000);
  const reply = await fetch(`v1/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${token.get()}` },
    body: JSON.stringify(body),
    cache: "no-store",
    signal: patience.signal,
  }).catch(() => Promise.reject(new Error("The agent does not answer")));
  if (reply.status === 401) throw new Unauthorized("The token is no longer valid.");
  const text = await reply.text();
  if (!reply.ok) throw new Error(text.startsWith("{") ? JSON.parse(text).error : `HTTP ${reply.status}`);
  return text;
}

/** @type {(path: string, body?: object) => Promise<any>} */
export const call = async (path, body) => JSON.parse(await callForText(path, body));

/** @type {(sink: string, rest: string) => string} */
export const sinkPath = (sink, rest) => `sinks/${encodeURIComponent(sink)}/${rest}`;

/** @param {Sink} sink */
export const backlogOf = (sink) => sink.pending + sink.leased + sink.retrying;
