"use strict";

// Holds docs/openapi.yaml to the running agent, in both directions.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { test } = require("node:test");
const Ajv = require("ajv/dist/2020");
const addFormats = require("ajv-formats");
const yaml = require("yaml");
const { Agent, inRepository, pullSink } = require("./rig");

const read = (name) => fs.readFileSync(inRepository(name), "utf8");
const api = yaml.parse(read("docs/openapi.yaml"));
const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation }))
);
const listenersOf = (operation) =>
  (operation.servers || api.servers).map(({ url }) => (url.endsWith(":3000") ? "ingest" : "admin"));
const follow = (node) =>
  node.$ref
    ? node.$ref
        .split("/")
        .slice(1)
        .reduce((parent, name) => parent[name], api)
    : node;

// The file leaves objects open, so that clients survive new members. Here a member that it lacks is an error.
function closed(node, isPart = false) {
  const schema = { ...follow(node) };
  if (schema.properties) {
    schema.properties = Object.fromEntries(
      Object.entries(schema.properties).map(([name, member]) => [name, closed(member)])
    );
  }
  for (const key of ["items", "additionalProperties"]) if (schema[key]) schema[key] = closed(schema[key]);
  if (schema.oneOf) schema.oneOf = schema.oneOf.map((choice) => closed(choice));
  if (schema.allOf) schema.allOf = schema.allOf.map((part) => closed(part, true));
  return !isPart && (schema.properties || schema.allOf)
    ? { type: "object", ...schema, unevaluatedProperties: false }
    : schema;
}

const ajv = addFormats(new Ajv({ allowUnionTypes: true }));
function validate(content, value) {
  assert(ajv.validate(closed(content.schema), value), `${JSON.stringify(ajv.errors)} in ${JSON.stringify(value)}`);
}

test("the file is valid OpenAPI", () => {
  const report = execFileSync(`${__dirname}/node_modules/.bin/validate-api`, [inRepository("docs/openapi.yaml")]);
  assert.deepEqual(JSON.parse(report), { valid: true });
});

test("it has exactly the routes and error codes of the server's tables", () => {
  for (const listener of ["ingest", "admin"]) {
    const files = fs.readdirSync(inRepository(`src/${listener}`)).filter((name) => /\.[ch]pp$/.test(name));
    const source = files.map((name) => read(`src/${listener}/${name}`)).join("");
    const routes = [...source.matchAll(/\{"([A-Z]+)", "(\/[^"]*)"/g)].map(([, method, path]) => `${method} ${path}`);
    const [openPaths] = source.match(/open_paths = [^;]+/) || [""];
    for (const [, path] of openPaths.matchAll(/"(.*?)"/g)) routes.push(`GET ${path}`);
    const documented = operations.filter((operation) => listenersOf(operation).includes(listener));
    assert.deepEqual(
      documented.map(({ method, path }) => `${method} ${path.replace(/\{\w+\}/, "*")}`).sort(),
      routes.sort()
    );
  }
  const codes = [...read("src/core/refusal.hpp").matchAll(/X\((\w+), \d+\)/g)].map(([, code]) => code);
  assert.deepEqual(api.components.schemas.Error.properties.code.enum, codes);
});

test("every call answers as documented", async (t) => {
  const settings = `ingest.tokens = ['producer-token-0123']\ntopics.pumps.number_sequences = true\ntopics.pumps.keep_headers = ['X-Site']\n${pullSink("jobs", "tokens = ['worker-token-0123']\nretry.initial = '1h'")}`;
  const agent = await Agent.start(t, settings + pullSink("old") + pullSink("older"));
  const credentials = {
    adminToken: `Bearer ${agent.token}`,
    workerToken: "Bearer worker-token-0123",
    ingestToken: "Bearer producer-token-0123",
    ingestPassword: `Basic ${Buffer.from("anyone:producer-token-0123").toString("base64")}`,
  };
  const untried = new Set(operations.flatMap((each) => listenersOf(each).map((name) => `${each.operationId} ${name}`)));

  // `given` has parameters by name. Returns the reply's JSON.
  async function call(id, given = {}, { body, type = "application/json", refusal, listener, more } = {}) {
    const operation = operations.find(({ operationId }) => operationId === id);
    const on = listener || listenersOf(operation)[0];
    const schemes = (operation.security || api.security).flatMap(Object.keys);
    const headers = { "Content-Type": type, ...more };
    const query = new URLSearchParams();
    let { path } = operation;
    for (const [name, value] of Object.entries(given)) {
      const parameter = operation.parameters.map(follow).find((each) => each.name === name);
      validate(parameter, value);
      if (parameter.in === "path") path = path.replace(`{${name}}`, value);
      if (parameter.in === "query") query.set(name, value);
      if (parameter.in === "header") headers[name] = `${value}`;
    }
    if (body) validate(follow(operation.requestBody).content[type], body);
    const send = (authorization) =>
      fetch(`${agent[`${on}Url`]}${path}?${query}`, {
        method: operation.method,
        headers: authorization ? { ...headers, Authorization: authorization } : headers,
        body: typeof body === "string" ? body : JSON.stringify(body),
      });
    const check = async (reply, code) => {
      const text = await reply.text();
      const documented = operation.responses[code ? "default" : reply.status];
      assert(documented, `${id}: ${reply.status} ${text}`);
      const [mediaType] = reply.headers.get("content-type").split(";");
      const value = mediaType === "application/json" ? JSON.parse(text) : text;
      validate(follow(documented).content[mediaType], value);
      assert.equal(value.code, code, `${id}: ${text}`);
      return value;
    };
    if (schemes.length > 0) await check(await send(), "unauthorized");
    if (!refusal) untried.delete(`${id} ${on}`);
    // The last scheme is the least obvious one.
    return check(await send(credentials[schemes.pop()]), refusal);
  }

  for (const listener of ["ingest", "admin"]) for (const id of ["health", "ready"]) await call(id, {}, { listener });
  await call("page");
  await call("metrics");
  const headers = {
    "Idempotency-Key": "k",
    "Outbox-Ordering-Key": "p7",
    "Outbox-Max-Age": "2h",
    "Outbox-Max-Attempts": 9,
  };
  const reading = () =>
    call(
      "ingestOnTopic",
      { topic: "pumps", ...headers },
      { body: { kpa: 1 }, more: { "Outbox-Meta-Line": "a", "X-Site": "b" } }
    );
  const { message_id: id } = await reading();
  assert.equal((await reading()).status, "duplicate");
  await call("ingest", { split: true, "Outbox-Priority": 120, "Content-Encoding": "identity" }, { body: [[1], [2]] });
  await call("ingest", {}, { body: "[1]\nnot JSON", type: "application/x-ndjson", refusal: "invalid_json" });
  const event = { specversion: "1.0", id: "1", source: "plant", type: "alerts", data: [3] };
  await call("ingest", {}, { body: event, type: "application/cloudevents+json" });
  await call("ingest", {}, { body: [event], type: "application/cloudevents-batch+json" });
  await call("ingest", {}, { body: "bytes", type: "*/*" });

  const jobs = { sink: "jobs" };
  const { messages } = await call("claim", jobs, { body: { max: 10, wait: "1s", worker: "w" } });
  const leases = messages.map((message) => ({ id: message.id, lease_token: message.lease_token }));
  assert.equal((await call("extend", jobs, { body: { results: leases } })).extended.length, 5);
  const outcomes = ["rejected", "rejected", "failed", "delivered", "delivered"];
  const results = leases.map((lease, i) => ({ ...lease, outcome: outcomes[i], error: "no", class: "odd" }));
  const { dead } = await call("settle", jobs, { body: { results } });
  await call("showMessage", { id });
  assert.equal((await call("listWaiting", { ...jobs, state: "retrying" })).messages.length, 1);
  const { next_cursor: cursor } = await call("listDead", { ...jobs, class: "odd", since: "1h", limit: 1 });
  await call("listDead", { ...jobs, topic: "pumps", cursor });
  await call("deleteDead", jobs, { body: { ids: [dead[0]] } });
  await call("requeueDead", jobs, { body: { all: true } });
  for (const control of ["pause", "resume", "retryNow"]) await call(control, jobs);
  await call("replay", jobs, { body: { since: "1h", until: "0s", topic: "default" } });
  assert((await call("claim", jobs)).messages.some((message) => message.replay));

  await call("discard", jobs, { refusal: "conflict" });
  agent.configure(settings);
  await call("reload");
  await call("move", { sink: "old" }, { body: { to: "jobs" } });
  await call("discard", { sink: "older" });
  await call("purge", {}, { body: { older_than: "1h" } });
  await call("maintain", {}, { body: { vacuum: true } });
  await call("verify");
  await call("backup", {}, { body: { path: agent.file("copy.db") } });
  await call("drain", {}, { body: { enabled: true } });
  await call("ready", {}, { refusal: "shutting_down" });
  await call("status");
  await agent.suffersDamage();
  assert.equal((await call("status")).storage.incidents.length, 1);
  assert.deepEqual([...untried], []);
});
