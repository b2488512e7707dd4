"use strict";

const assert = require("node:assert/strict");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const path = require("node:path");
const { buffer } = require("node:stream/consumers");
const { outboxd, read, root, testWithRig: test } = require("./rig");

const example = (name) => path.join(root, "examples", name);
const configOf = (name) => ({ OUTBOXD_CONFIG: example(`${name}/outboxd.toml`) });

test("the examples pass their type check", (rig) => rig.succeed(["npm", "run", "check"], {}, example(".")));

test("the Azure Function stores a message once, through a refusal, a lost reply and a repeated run", async (rig) => {
  const agent = await rig.agent({ OUTBOXD_INGEST_TOKEN: "example-ingest-token" });
  let requests = 0;
  const flaky = http.createServer(async (request, response) => {
    const body = await buffer(request);
    if (++requests === 1) return response.writeHead(503, { "Retry-After": "0" }).end();
    const onward = http.request(agent.ingest + request.url, { method: "POST", headers: request.headers });
    const [reply] = await once(onward.end(body), "response");
    const text = await buffer(reply);
    return requests === 2 ? response.destroy() : response.writeHead(reply.statusCode).end(text);
  });
  await once(flaky.listen(0, "127.0.0.1").unref(), "listening");
  const invocation = `const { InvocationContext } = require("@azure/functions");
    require(".").forward({ order: 17 }, new InvocationContext({ triggerMetadata: { id: "queue-message-1" } }));`;
  const command = ["node", "-e", invocation];
  const env = { INGEST_URL: `http://127.0.0.1:${flaky.address().port}`, INGEST_TOKEN: "example-ingest-token" };

  assert.match(await rig.succeed(command, env, example(".")), /queue-message-1 is duplicate/);
  await rig.succeed(command, env, example("."));
  assert.equal((await agent.sink()).pending, 1);
  const refused = await rig.run(command, { ...env, INGEST_TOKEN: "wrong" }, example("."));
  assert.match(refused.output, /not stored \(401\)/);
  assert.equal(requests, 5);
});

test("the Node-RED flow enqueues, claims, settles, shows status and alarms", async (rig) => {
  const agent = await rig.agent();
  const settings = {
    uiHost: "127.0.0.1",
    uiPort: 0,
    httpAdminRoot: false,
    httpNodeRoot: false,
    telemetry: { enabled: false },
  };
  const nodeRed = rig.start(
    [
      example("node_modules/.bin/node-red"),
      ...["--userDir", rig.path("node-red"), "--settings", rig.write("settings.json", JSON.stringify(settings))],
      rig.write("flow.json", read("examples/node-red/flow.json")),
    ],
    { INGEST_URL: agent.ingest, ADMIN_URL: agent.admin, ADMIN_TOKEN: agent.token }
  );
  await rig.eventually(() => /\[debug:handled\] .*pump-7/.test(nodeRed.output));
  await rig.eventually(() => /\[debug:status\] ok, \d+ waiting, [1-9]\d* delivered/.test(nodeRed.output));
  assert.doesNotMatch(nodeRed.output, /debug:alarm/);

  await agent.call("drain", {});
  await rig.eventually(() => nodeRed.output.includes("[debug:alarm] not stored yet: shutting_down"));
  const refusedBy = new Date().toISOString();
  const seen = nodeRed.output.length;
  await agent.call("drain", { enabled: false });
  const handledSince = () => [...nodeRed.output.slice(seen).matchAll(/"observed_at":"(.*?)"/g)];
  await rig.eventually(() => handledSince().some(([, time]) => time < refusedBy));
});

test("readings and sanitised errors reach PostgreSQL", async (rig) => {
  const url = `host=${rig.path("postgres")} user=postgres`;
  const postgres = rig.start([example("write-plans/local-postgres"), rig.path("postgres")]);
  await rig.eventually(() => postgres.output.includes("ready to accept connections"));
  const agent = await rig.agent({ ...configOf("write-plans"), DATABASE_URL: url });
  await rig.succeed(["node", example("write-plans/sensors.js"), "50"], { INGEST_URL: agent.ingest });
  const { errorPlan } = require(example("write-plans/plans.js"));
  const error = new TypeError('it\'s\0Bearer abc for a@example.com\n?api_key=abc&n=1 {"password": "a b"}\ud83d');
  await agent.post("telemetry", errorPlan("pump-9", error));
  await rig.eventually(async () => (await agent.sink("warehouse")).delivered === 51);

  const query = (sql) => rig.succeed(["psql", url, "-XAtc", sql]);
  assert.equal(await query("SELECT count(*), count(DISTINCT device_id) FROM readings"), "49|5\n");
  assert.equal(
    await query("SELECT kind, message FROM errors ORDER BY device_id"),
    "Error|no answer from modbus://[redacted]@pump-4:502\n" +
      "TypeError|it's Bearer [redacted] for [email] ?api_key=[redacted]&n=1 {\"password=[redacted]} \n"
  );
});

test("the webhook receiver stores a repeated message once, and no unsigned one", async (rig) => {
  const env = { WEBHOOK_SECRET: `whsec_${Buffer.alloc(32, 7).toString("base64")}` };
  const receiver = rig.start(["node", example("webhook-receiver/receiver.js"), rig.path("received"), "0"], env);
  const [, port] = await rig.eventually(() => /port (\d+)\n/.exec(receiver.output));
  const url = `http://127.0.0.1:${port}`;
  // As if every reply were lost.
  const config = `${read("examples/webhook-receiver/outboxd.toml")}statuses = { 204 = "failed" }`;
  const agent = await rig.agent({ ...env, OUTBOXD_CONFIG: rig.write("outboxd.toml", config), RECEIVER_URL: url });
  const id = await agent.post("orders", { order: 17 });
  await rig.eventually(() => receiver.output.includes(`${id} repeat`));
  await agent.stop();

  assert.equal((await fetch(url, { method: "POST", headers: { "webhook-id": "other" }, body: "[1]" })).status, 401);
  assert.deepEqual(fs.readdirSync(rig.path("received")), [id]);
  assert.equal(read(rig.path(`received/${id}`)), '{"order":17}');
});

test("the pull worker does good jobs and rejects bad ones", async (rig) => {
  const env = { WORKER_TOKEN: "example-worker-token" };
  const agent = await rig.agent({ ...configOf("pull-worker"), ...env });
  const good = await agent.post("jobs", { celsius: 20 });
  const bad = await agent.post("jobs", { celsius: "warm" });
  const worker = rig.start(["node", example("pull-worker/worker.js")], { ...env, ADMIN_URL: agent.admin });
  await rig.eventually(async () => (await agent.sink("jobs")).delivered === 1 && worker.output.includes(`${good} 68 `));
  const { messages } = await agent.call("sinks/jobs/dead");
  assert.deepEqual(
    messages.map(({ id, error }) => [id, error]),
    [[bad, "celsius is not a number"]]
  );
});

test("the pump station sends its backlog by priority, without repeats", async (rig) => {
  const token = "example-hub-token";
  const hub = await rig.agent({ OUTBOXD_INGEST_TOKEN: token }, "hub");
  const station = await rig.agent({ ...configOf("pump-station"), HUB_URL: hub.ingest, HUB_TOKEN: token });
  await station.call("sinks/hub/pause", {});
  const reading = { device_id: "pump-7", observed_at: "2026-07-28T12:00:00Z", pressure_kpa: 708.8, flow_lpm: 188.9 };
  await station.post("diagnostics", { rssi_dbm: -43 });
  assert.equal(await station.post("readings", reading), await station.post("readings", reading));
  await station.post("alarms", { dry_run: true });
  await station.call("sinks/hub/resume", {});
  await rig.eventually(async () => (await hub.sink()).pending === 3);
  const { messages } = await hub.call("sinks/default/messages");
  assert.deepEqual(
    messages.map(({ topic }) => topic),
    ["alarms", "readings", "diagnostics"]
  );
});

test("the demo loses nothing", async (rig) => {
  const output = await rig.succeed(["scripts/demo"], { OUTBOXD: outboxd });
  assert.match(output, /^([1-9]\d\d+) events were accepted, and PostgreSQL has \1\.$/m);
});
