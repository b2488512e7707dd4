"use strict";

const { setTimeout: pause } = require("node:timers/promises");

const url = process.env.INGEST_URL || "http://127.0.0.1:3000";
const authorization = process.env.INGEST_TOKEN ? { Authorization: `Bearer ${process.env.INGEST_TOKEN}` } : undefined;
const attemptsMax = 6;

/**
 * Resolves once the agent has synced the message. The key makes it safe to try again, here and by the caller.
 * @param {string} topic
 * @param {string} key The same whenever this message is sent.
 * @param {unknown} message
 * @returns {Promise<{status: "queued" | "duplicate", message_id: string}>}
 */
async function enqueue(topic, key, message) {
  const headers = { ...authorization, "Content-Type": "application/json", "Idempotency-Key": key };
  const request = { method: "POST", headers, body: JSON.stringify(message) };
  for (let attempt = 1; ; ++attempt) {
    const { status, text, retryAfter } = await post(`${url}/ingest/${topic}`, request);
    if (status === 202) return JSON.parse(text);
    const mayPass = status === 0 || status === 429 || status >= 500;
    if (!mayPass || attempt === attemptsMax) throw new Error(`not stored (${status || "no reply"}): ${text}`);
    await pause(Math.max(retryAfter * 1000, 100 * 2 ** attempt) * (1 + Math.random() / 4));
  }
}

/**
 * The status is 0 if no whole reply came.
 * @param {string} target
 * @param {RequestInit} request
 */
async function post(target, request) {
  try {
    const reply = await fetch(target, { ...request, signal: AbortSignal.timeout(10000) });
    return {
      status: reply.status,
      text: await reply.text(),
      retryAfter: Number(reply.headers.get("Retry-After")) || 0,
    };
  } catch (error) {
    return { status: 0, text: String(/** @type {Error} */ (error).cause || error), retryAfter: 0 };
  }
}

module.exports = { enqueue };
