"use strict";

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");
const { buffer } = require("node:stream/consumers");
const { test } = require("node:test");
const { setTimeout: pause } = require("node:timers/promises");
const { CloudEvent, HTTP } = require("cloudevents");

async function eventually(condition) {
  for (const deadline = Date.now() + 60000; !condition(); await pause(2)) assert(Date.now() < deadline, `${condition}`);
}

// Runs `scenario` against an agent with one sink in `format`, and a receiver that parses with the SDK.
async function withAgent(format, scenario) {
  const messages = [];
  const receiver = http.createServer(async (request, response) => {
    const bytes = await buffer(request);
    const isBinary = request.headers["content-type"] === "application/octet-stream";
    messages.push({ headers: request.headers, body: isBinary ? bytes : bytes.toString() });
    response.end();
  });
  await once(receiver.listen(0, "127.0.0.1"), "listening");

  const directory = fs.mkdtempSync(path.join(os.tmpdir(), "outboxd-sdk-"));
  const file = (name) => path.join(directory, name);
  fs.writeFileSync(
    file("outboxd.toml"),
    `data_dir = '${directory}'
     log_level = 'warning'
     ingest.listen = '127.0.0.1:0'
     admin.listen = '127.0.0.1:0'
     sinks.sdk = { type = 'http', url = 'http://127.0.0.1:${receiver.address().port}', format = '${format}' }`
  );
  const agent = spawn(process.env.OUTBOXD, ["serve", "--config", file("outboxd.toml")], { env: {}, stdio: "inherit" });
  const exited = once(agent, "exit");
  try {
    await eventually(() => fs.existsSync(file("ingest.url")));
    const url = `${fs.readFileSync(file("ingest.url"), "utf8").trim()}/ingest`;
    await scenario(async ({ headers, body }) => {
      const [reply] = await once(http.request(url, { method: "POST", headers }).end(body), "response");
      assert.equal(reply.statusCode, 202, `${await buffer(reply)}`);
      await eventually(() => messages.length > 0);
      return [].concat(HTTP.toEvent(messages.pop()))[0];
    });
  } finally {
    agent.kill();
    await exited;
    receiver.close();
    fs.rmSync(directory, { recursive: true });
  }
  assert.equal(agent.exitCode, 0);
}

const contents = {
  json: { datacontenttype: "application/json", data: { flow: 1.5, site: "Köln", tags: [null] } },
  untyped: { data: { flow: 2 } },
  text: { datacontenttype: "text/plain", data: 'two "lines"\nof téxt' },
  bytes: { datacontenttype: "application/octet-stream", data: Uint8Array.from([0, 255, 10, 128]) },
  none: {},
};

// The SDK hands data back as bytes, text or a value, depending on the mode and the content type.
function comparable(event, like) {
  const data = event.data === undefined && event.data_base64 ? Buffer.from(event.data_base64, "base64") : event.data;
  if (like === undefined) return data && data.length !== 0 ? data : undefined;
  if (ArrayBuffer.isView(like)) return Uint8Array.from(data);
  const text = ArrayBuffer.isView(data) ? Buffer.from(Array.from(data)).toString() : data;
  return typeof text === "string" && typeof like === "object" ? JSON.parse(text) : text;
}

for (const format of ["single", "cloudevents"]) {
  for (const mode of ["binary", "structured"]) {
    test(`${mode} events come back intact through a sink in the format ${format}`, () =>
      withAgent(format, async (relay) => {
        for (const [subject, content] of Object.entries(contents)) {
          const extensions = { partitionkey: "p7", region: "north", level: 3, urgent: true };
          const sent = new CloudEvent({ source: "/pumps/7", type: "pump.reading", subject, ...extensions, ...content });
          const received = await relay(HTTP[mode](sent));
          for (const name of ["id", "source", "type", "time", "subject", ...Object.keys(extensions)]) {
            assert.equal(`${received[name]}`, `${sent[name]}`, `${name} of ${subject}`);
          }
          assert.deepEqual(comparable(received, content.data), content.data);
        }
      }));
  }
}

test("a plain message becomes a valid event", () =>
  withAgent("cloudevents", async (relay) => {
    const headers = { "content-type": "application/json", "outbox-meta-site-name": "north" };
    const received = await relay({ headers, body: '{"flow":1}' });
    assert(received.validate());
    assert.deepEqual([received.type, received.sitename, received.data], ["default", "north", { flow: 1 }]);
  }));
