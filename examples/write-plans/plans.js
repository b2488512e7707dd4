"use strict";

const { randomUUID } = require("node:crypto");

/**
 * Adds the reading, and updates its device's row in the same transaction.
 * @param {string} device
 * @param {number} kpa
 */
function readingPlan(device, kpa) {
  const eventId = randomUUID();
  const at = new Date().toISOString();
  const writes = {
    devices: [{ id: device, last_seen: at }],
    readings: [{ id: eventId, device_id: device, observed_at: at, kpa }],
  };
  return { version: 1, eventId, writes };
}

/**
 * Keeps only named fields of the error, since its stack and other properties may hold anything.
 * @param {string} device
 * @param {Error} error
 */
function errorPlan(device, error) {
  const eventId = randomUUID();
  const at = new Date().toISOString();
  const row = { id: eventId, device_id: device, occurred_at: at, kind: error.name, message: sanitise(error.message) };
  return { version: 1, eventId, writes: { errors: [row] } };
}

/**
 * Do this before sending: the outbox keeps what it is given. Extend the patterns to the secrets that you have.
 * @param {string} text
 */
function sanitise(text) {
  return text
    .slice(0, 4000)
    .replace(/\/\/[^\s/]*@/g, "//[redacted]@")
    .replace(/\b(Bearer|Basic) +\S+/gi, "$1 [redacted]")
    .replace(/(password|secret|token|key)["']? *[=:] *("[^"]*"?|'[^']*'?|[^\s&]+)/gi, "$1=[redacted]")
    .replace(/[\w.+-]+@[\w-]+\.[\w.-]+/g, "[email]")
    .slice(0, 500)
    .replace(/[\p{Cc}\p{Cs}]/gu, " "); // PostgreSQL's text takes neither NUL nor half a surrogate pair.
}

module.exports = { readingPlan, errorPlan };
