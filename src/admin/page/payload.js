// A message's payload as text.

const shownMax = 100000;

/**
 * Cut from the reply, where it comes last: parsing would round long numbers and drop repeated members.
 * @param {string} reply
 */
function jsonPayload(reply) {
  let depth = 0;
  for (const { 0: token, index = 0 } of reply.matchAll(/"(?:[^"\\]|\\.)*":?|[{}]/g)) {
    if (token === "{") depth += 1;
    if (token === "}") depth -= 1;
    if (depth === 1 && token === '"payload":') return reply.slice(index + token.length, -1);
  }
  return undefined;
}

/** @param {string} text */
const shortened = (text) =>
  text.length > shownMax ? `${text.slice(0, shownMax)}…\n\n“outboxd show ID --json” prints all of it.` : text;

/** @type {(reply: string, base64?: string) => {title: string, text: string}} */
export function payloadOf(reply, base64) {
  if (base64 === undefined) return { title: "Payload", text: shortened(jsonPayload(reply) || "It cannot be read.") };
  const bytes = Uint8Array.from(atob(base64.slice(0, 8 * shownMax)), (character) => character.charCodeAt(0));
  const text = shortened(new TextDecoder().decode(bytes));
  const isBinary = text.includes("\0") || text.includes("\ufffd");
  return isBinary ? { title: "Payload, in Base64", text: shortened(base64) } : { title: "Payload", text };
}
