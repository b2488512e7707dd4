"use strict";

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { randomBytes } = require("node:crypto");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");
const { buffer } = require("node:stream/consumers");
const { test } = require("node:test");
const { setTimeout: pause } = require("node:timers/promises");
const { gunzipSync } = require("node:zlib");
const { Webhook, WebhookVerificationError } = require("standardwebhooks");

const newSecret = (size) => `whsec_${randomBytes(size).toString("base64")}`;
const [oldSecret, currentSecret] = [newSecret(24), newSecret(64)];
const reading = { place: "Zürich", value: 1.5 };

// The request that a sink with the further `keys` makes of one reading.
async function signedRequest(keys) {
  const receiver = http.createServer();
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "outboxd-webhooks-"));
  const [config, urlFile] = ["outboxd.toml", "ingest.url"].map((name) => path.join(folder, name));
  fs.writeFileSync(
    config,
    `log_level = 'warning'
     [sinks.hook]
     type = 'http'
     url = 'http://127.0.0.1:${receiver.address().port}'
     signing_secrets = ['${currentSecret}', '${oldSecret}']
     ${keys}`
  );
  const env = { OUTBOXD_DATA_DIR: folder, OUTBOXD_LISTEN: "127.0.0.1:0", OUTBOXD_ADMIN_LISTEN: "127.0.0.1:0" };
  const agent = spawn(process.env.OUTBOXD, ["serve", "--config", config], { env, stdio: "inherit" });
  const exited = once(agent, "exit");
  try {
    while (!fs.existsSync(urlFile)) {
      assert.equal(agent.exitCode, null);
      await pause(2);
    }
    const post = { method: "POST", headers: { "content-type": "application/json" } };
    const url = `${fs.readFileSync(urlFile, "utf8").trim()}/ingest`;
    http.request(url, post, (reply) => reply.resume()).end(JSON.stringify(reading));
    const [request, response] = await once(receiver, "request");
    const body = await buffer(request);
    response.end();
    return { body, headers: request.headers };
  } finally {
    agent.kill();
    const [exitCode] = await exited;
    receiver.close();
    fs.rmSync(folder, { recursive: true });
    assert.equal(exitCode, 0);
  }
}

test("a receiver verifies with either secret of a rotation, and with no other", async () => {
  const { body, headers } = await signedRequest("");
  assert.deepEqual(new Webhook(oldSecret).verify(body, headers), reading);
  assert.deepEqual(new Webhook(currentSecret).verify(body, headers), reading);
  assert.throws(() => new Webhook(newSecret(32)).verify(body, headers), WebhookVerificationError);
  assert.throws(() => new Webhook(oldSecret).verify(`${body} `, headers), WebhookVerificationError);
  assert.equal(headers["webhook-id"], headers["outbox-message-id"]);
});

test("a compressed batch verifies once it is decompressed", async () => {
  const { body, headers } = await signedRequest("format = 'json_array'\ncompression = 'gzip'");
  assert.equal(headers["content-encoding"], "gzip");
  assert.deepEqual(new Webhook(currentSecret).verify(gunzipSync(body), headers), [reading]);
});
