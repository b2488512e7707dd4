"use strict";

// A real agent, and a receiver whose answer a test can change. Both end with the test.
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const http = require("node:http");
const os = require("node:os");
const path = require("node:path");
const { text } = require("node:stream/consumers");
const { setTimeout: pause } = require("node:timers/promises");

const inRepository = (name) => path.join(__dirname, "../..", name);

// Resolves to the first truthy value of `condition`.
async function eventually(condition) {
  for (const deadline = Date.now() + 60000; ; await pause(10)) {
    const value = await condition();
    if (value) return value;
    assert(Date.now() < deadline, `never held: ${condition}`);
  }
}

// `out` and `err` grow as the program writes.
function launch(program, args, options = {}) {
  const child = spawn(program, args, { env: { PATH: process.env.PATH }, ...options });
  const run = { child, out: "", err: "" };
  child.stdout.setEncoding("utf8").on("data", (more) => (run.out += more));
  child.stderr.setEncoding("utf8").on("data", (more) => (run.err += more));
  run.finished = once(child, "close").then(([code]) => ({ code, out: run.out, err: run.err }));
  run.stop = (signal = "SIGKILL") => (child.kill(signal), run.finished);
  return run;
}

async function startReceiver(t) {
  const receiver = { answer: () => [200], received: [] };
  const server = http.createServer(async (request, response) => {
    const body = await text(request).catch(() => "");
    const [status, reply] = receiver.answer(body);
    if (status === 200) receiver.received.push(body);
    response.writeHead(status).end(reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    server.closeAllConnections();
  });
  receiver.sink = (name, more = "") =>
    `[sinks.${name}]\ntype = 'http'\nurl = 'http://127.0.0.1:${server.address().port}'\n${more}\n`;
  return receiver;
}

class Agent {
  static async start(t, settings) {
    const agent = new Agent();
    t.after(async () => {
      await agent.process.stop();
      fs.rmSync(agent.directory, { recursive: true });
    });
    agent.configure(settings);
    await agent.start();
    return agent;
  }

  constructor() {
    this.directory = fs.mkdtempSync(path.join(os.tmpdir(), "outboxd-console-"));
    this.location = ["--config", this.file("outboxd.toml")];
  }

  file(name) {
    return path.join(this.directory, name);
  }

  configure(settings) {
    const listeners = "ingest.listen = '127.0.0.1:0'\nadmin.listen = '127.0.0.1:0'";
    fs.writeFileSync(this.file("outboxd.toml"), `data_dir = '${this.directory}'\n${listeners}\n${settings}`);
  }

  async start() {
    this.process = this.launch("serve");
    await eventually(
      () => this.process.err.includes("is ready") || assert.equal(this.process.child.exitCode, null, this.process.err)
    );
    const read = (name) => fs.readFileSync(this.file(name), "utf8").trim();
    Object.assign(this, { ingestUrl: read("ingest.url"), adminUrl: read("admin.url"), token: read("admin.token") });
  }

  launch(...args) {
    return launch(process.env.OUTBOXD, [...args, ...this.location], { cwd: this.directory });
  }

  command(...args) {
    return this.launch(...args).finished;
  }

  // Resolves to the reply's JSON.
  async post(topic, body, headers = {}) {
    const options = { method: "POST", body, headers: { "Content-Type": "application/json", ...headers } };
    return (await fetch(`${this.ingestUrl}/ingest/${topic}`, options)).json();
  }

  async status() {
    return (await fetch(`${this.adminUrl}/v1/status`, { headers: { Authorization: `Bearer ${this.token}` } })).json();
  }

  reaches(sink, member, value) {
    return eventually(async () => (await this.status()).sinks[sink][member] === value);
  }

  // Restarts on a database whose first page fails its checksum, which gives an incident.
  async suffersDamage() {
    await this.process.stop("SIGTERM");
    const database = fs.readFileSync(this.file("outbox.db"));
    fs.writeFileSync(this.file("outbox.db"), database.fill(0x55, 200, 300));
    fs.rmSync(this.file("outbox.db-wal"), { force: true });
    await this.start();
  }
}

const pullSink = (name, more = "") => `[sinks.${name}]\ntype = 'pull'\n${more}\n`;

module.exports = { Agent, eventually, inRepository, launch, pullSink, startReceiver };
