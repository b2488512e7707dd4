"use strict";

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { randomBytes } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { setTimeout: pause } = require("node:timers/promises");
const github = require("@octokit/webhooks-methods");
const { Webhook } = require("standardwebhooks");
const Stripe = require("stripe");

const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;
const [current, old, foreign] = [newSecret(), newSecret(), newSecret()];
const body = '{\r\n  "place": "Zürich", "amount": 1.50\r\n}\n';
const minutesFromNow = (minutes) => new Date(Date.now() + minutes * 60000);
const seconds = (time) => Math.floor(time.getTime() / 1000);

// Each signs offline, and returns the headers that its provider would send.
const signers = {
  github: async (secret) => ({ "X-Hub-Signature-256": await github.sign(secret, body) }),
  stripe: (secret, time) => ({
    "Stripe-Signature": Stripe.webhooks.generateTestHeaderString({ payload: body, secret, timestamp: seconds(time) }),
  }),
  standard: (secret, time) => ({
    "webhook-id": "msg_1",
    "webhook-timestamp": `${seconds(time)}`,
    "webhook-signature": new Webhook(secret).sign("msg_1", time, body),
  }),
};

// Runs `steps` against an agent that demands a token, except on one topic that verifies `scheme`.
async function withAgent(scheme, steps) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "outboxd-providers-"));
  const file = (name) => path.join(folder, name);
  fs.writeFileSync(
    file("outboxd.toml"),
    `log_level = 'warning'
     ingest = { listen = '127.0.0.1:0', tokens = ['unused'] }
     admin.listen = '127.0.0.1:0'
     topics.hooks.verify = { scheme = '${scheme}', secrets = ['${current}', '${old}'] }`
  );
  const flags = ["serve", "--config", file("outboxd.toml"), "--data-dir", folder];
  const agent = spawn(process.env.OUTBOXD, flags, { env: {}, stdio: "inherit" });
  const exited = once(agent, "exit");
  try {
    while (agent.exitCode === null && !fs.existsSync(file("ingest.url"))) await pause(2);
    const url = `${fs.readFileSync(file("ingest.url"), "utf8").trim()}/ingest/hooks`;
    await steps(async (signature, sent = body) => {
      const headers = { "content-type": "application/json", ...(await signature) };
      const reply = await fetch(url, { method: "POST", headers, body: sent });
      const { status, error } = await reply.json();
      return `${reply.status} ${status || error}`;
    });
  } finally {
    agent.kill();
    assert.deepEqual(await exited, [0, null]);
    fs.rmSync(folder, { recursive: true });
  }
}

for (const [scheme, sign] of Object.entries(signers)) {
  test(`${scheme}: either secret is accepted, and no other secret or body`, () =>
    withAgent(scheme, async (post) => {
      const now = new Date();
      assert.equal(await post(sign(current, now)), "202 queued");
      assert.equal(await post(sign(old, now)), "202 queued");
      assert.match(await post(sign(foreign, now)), /^401 .*does not match/);
      for (const altered of [body.replace("1.50", "9.50"), body.trim(), ""]) {
        assert.match(await post(sign(current, now), altered), /^401 .*does not match/);
      }
      for (const [name, value] of Object.entries(await sign(current, now))) {
        for (const altered of [value.slice(0, -2), ""]) {
          assert.match(await post({ ...(await sign(current, now)), [name]: altered }), /^401/, name);
        }
      }
      assert.match(await post({}), /^401 .*is missing/);
    }));
}

for (const scheme of ["stripe", "standard"]) {
  test(`${scheme}: a stale signature is refused, and cannot be given a new time`, () =>
    withAgent(scheme, async (post) => {
      const sign = signers[scheme];
      assert.equal(await post(sign(current, minutesFromNow(-3))), "202 queued");
      assert.match(await post(sign(current, minutesFromNow(7))), /^401 .*ahead of/);
      const then = minutesFromNow(-7);
      assert.match(await post(sign(current, then)), /^401 .*behind/);
      const renewed = JSON.stringify(sign(current, then)).replace(seconds(then), seconds(new Date()));
      assert.match(await post(JSON.parse(renewed)), /^401 .*does not match/);
    }));
}

test("stripe: one good signature among several is enough", () =>
  withAgent("stripe", async (post) => {
    const now = new Date();
    const [bad, good] = [foreign, current].map((secret) => signers.stripe(secret, now)["Stripe-Signature"]);
    assert.equal(await post({ "Stripe-Signature": `${bad},${good.split(",")[1]},v0=00` }), "202 queued");
    assert.match(await post({ "Stripe-Signature": good.replace("v1=", "v0=") }), /^401/);
  }));

test("standard: one good signature among several is enough, under Svix's names too", () =>
  withAgent("standard", async (post) => {
    const now = new Date();
    const headers = signers.standard(foreign, now);
    headers["webhook-signature"] += ` ${signers.standard(current, now)["webhook-signature"]}`;
    assert.equal(await post(headers), "202 queued");
    assert.equal(await post(JSON.parse(JSON.stringify(headers).replaceAll("webhook-", "svix-"))), "202 queued");
  }));
