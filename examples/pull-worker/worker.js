"use strict";
// Usage: WORKER_TOKEN=… node worker.js
// Claims jobs, does them, and settles them. Run as many as you like.

const { setTimeout: pause } = require("node:timers/promises");

const url = process.env.ADMIN_URL || "http://127.0.0.1:3001";

/** @typedef {{id: string, lease_token: string, payload?: {celsius?: unknown}}} Job */

/**
 * A job comes again if its worker dies before settling, so real work should be idempotent by `id`.
 * @param {Job} job
 * @returns {Promise<{outcome: "delivered" | "rejected", error?: string}>}
 */
async function work({ id, payload }) {
  if (!payload || typeof payload.celsius !== "number") return { outcome: "rejected", error: "celsius is not a number" };
  console.log(id, `${payload.celsius * 1.8 + 32} °F`);
  return { outcome: "delivered" };
}

/** @param {Job} job */
async function attempt(job) {
  const result = await work(job).catch((error) => ({ outcome: "failed", error: String(error) }));
  return { id: job.id, lease_token: job.lease_token, ...result };
}

/**
 * @param {"claim" | "settle"} action
 * @param {object} body
 */
async function call(action, body) {
  const reply = await fetch(`${url}/v1/sinks/jobs/${action}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${process.env.WORKER_TOKEN}` },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(30000),
  });
  const text = await reply.text();
  if (!reply.ok) throw new Error(`${action} answered ${reply.status}: ${text}`);
  return JSON.parse(text);
}

async function main() {
  for (;;) {
    try {
      /** @type {{messages: Job[]}} */
      const { messages } = await call("claim", { max: 10, wait: "20s" });
      if (messages.length > 0) await call("settle", { results: await Promise.all(messages.map(attempt)) });
    } catch (error) {
      // Nothing is lost: what was not settled comes again when its lease ends.
      console.error(String(error));
      await pause(1000);
    }
  }
}

main();
