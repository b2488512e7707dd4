"use strict";

const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");
const { setTimeout: pause } = require("node:timers/promises");

const root = path.resolve(__dirname, "../..");
const outboxd = path.resolve(process.env.OUTBOXD);
const read = (name) => fs.readFileSync(path.resolve(root, name), "utf8");

// A test's directory and processes, which end with it.
class Rig {
  constructor() {
    this.directory = fs.mkdtempSync(path.join(os.tmpdir(), "outboxd-shipped-"));
    fs.chmodSync(this.directory, 0o711); // PostgreSQL runs as another user.
    this.children = [];
  }

  path(name) {
    return path.join(this.directory, name);
  }

  write(name, content) {
    fs.writeFileSync(this.path(name), content);
    return this.path(name);
  }

  // The child sees none of the caller's variables, so no proxy and no agent of theirs.
  start([program, ...args], env = {}, cwd = root) {
    const base = { PATH: process.env.PATH, HOME: this.directory };
    const child = spawn(program, args, { cwd, env: { ...base, ...env }, stdio: ["ignore", "pipe", "pipe"] });
    child.output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (child.output += text));
    child.ended = once(child, "close");
    child.stop = (signal = "SIGINT") => (child.kill(signal), child.ended);
    this.children.push(child);
    return child;
  }

  async run(...args) {
    const child = this.start(...args);
    await child.ended;
    return child;
  }

  async succeed(command, ...rest) {
    const { exitCode, output } = await this.run(command, ...rest);
    assert.equal(exitCode, 0, `${command.join(" ")}\n${output}`);
    return output;
  }

  async eventually(condition) {
    for (const deadline = Date.now() + 60000; ; await pause(10)) {
      const result = await condition();
      if (result) return result;
      assert(Date.now() < deadline, `${condition}\n${this.children.map(({ output }) => output).join("\n")}`);
    }
  }

  // Agents of one name share their data directory.
  async agent(env = {}, name = "agent") {
    const directory = this.path(name);
    const where = { OUTBOXD_DATA_DIR: directory, OUTBOXD_LISTEN: "127.0.0.1:0", OUTBOXD_ADMIN_LISTEN: "127.0.0.1:0" };
    const child = this.start([outboxd, "serve"], { ...where, ...env }, this.directory);
    await this.eventually(() => {
      assert.equal(child.exitCode, null, child.output);
      return child.output.includes("is ready");
    });
    const [ingest, admin] = ["ingest.url", "admin.url"].map((file) => read(path.join(directory, file)).trim());
    const token = env.OUTBOXD_ADMIN_TOKEN || read(path.join(directory, "admin.token")).trim();
    const call = async (target, body) => {
      const sending = body && { method: "POST", body: JSON.stringify(body) };
      const reply = await fetch(`${admin}/v1/${target}`, { headers: { Authorization: `Bearer ${token}` }, ...sending });
      assert.equal(reply.status, 200, target);
      return reply.json();
    };
    const post = async (topic, message) => {
      const request = {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify(message),
      };
      const reply = await fetch(`${ingest}/ingest/${topic}`, request);
      assert.equal(reply.status, 202);
      return (await reply.json()).message_id;
    };
    const sink = async (sinkName = "default") => (await call("status")).sinks[sinkName];
    return { directory, ingest, admin, token, call, post, sink, stop: child.stop, address: new URL(ingest).host };
  }

  async close() {
    for (const child of this.children.reverse()) await child.stop().catch(() => {});
    fs.rmSync(this.directory, { recursive: true });
  }
}

function testWithRig(name, body) {
  test(name, { timeout: 200000 }, async () => {
    const rig = new Rig();
    await body(rig).finally(() => rig.close());
  });
}

module.exports = { outboxd, read, root, testWithRig };
