"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { test } = require("node:test");
const { Agent, eventually, launch, pullSink, startReceiver } = require("./rig");

const outboxd = (...args) => launch(process.env.OUTBOXD, args).finished;

// Runs a command under util-linux's script, which gives it a terminal.
function onTerminal(agent, ...args) {
  const line = [process.env.OUTBOXD, ...args, ...agent.location].map((word) => `'${word}'`).join(" ");
  return launch("script", ["--quiet", "--return", "--command", line, "/dev/null"]);
}

async function check(running, code, ...patterns) {
  const run = await running;
  assert.equal(run.code, code, run.out + run.err);
  for (const pattern of patterns) assert.match(run.out + run.err, pattern);
  return run;
}

test("every command's help has an example", async () => {
  const namesIn = async (...parent) =>
    [...(await outboxd(...parent, "--help")).out.matchAll(/^ {2}([a-z][a-z-]+) {3,}[A-Z]/gm)].map(([, name]) => [
      ...parent,
      name,
    ]);
  const commands = [...(await namesIn()), ...(await namesIn("dead"))];
  assert(commands.length >= 26, `${commands}`);
  for (const command of commands) {
    const { out } = await check(
      outboxd(...command, "--help"),
      0,
      new RegExp(`Examples?:\n +outboxd ${command.join(" ")}`)
    );
    if (!["serve", "dead"].includes(`${command}`)) assert.match(out, /--json/);
  }
});

test("status says why each sink is stuck, and what to run", async (t) => {
  const receiver = await startReceiver(t);
  receiver.answer = () => [401, "key revoked"];
  const sinks = receiver.sink("cloud", "breaker.failures = 1") + pullSink("jobs");
  const agent = await Agent.start(t, sinks + pullSink("old"));
  await agent.post("readings", "[1]");
  await check(agent.command("pause", "jobs"), 0);
  agent.configure(`shards = 7\n${sinks}`);
  await check(agent.command("reload"), 0, /reloaded/, /shards has changed/);
  await agent.reaches("cloud", "state", "circuit_open");

  const { out } = await check(
    agent.command("status"),
    0,
    /cloud: HTTP 401: key revoked/,
    /`outboxd resume jobs --config \//,
    /outboxd move old OTHER/,
    /storage: ok, .+ of 3.8 GiB used/
  );
  const table = out.split("\n\n")[1].split("\n");
  assert.deepEqual(
    table.map((line) => line.length),
    Array(4).fill(table[0].length)
  );
  assert(out.includes(agent.adminUrl) && !out.includes(agent.token));
  assert.equal((await agent.command("page")).out, `${agent.adminUrl}/#token=${agent.token}\n`);

  await check(agent.command("pause", "clod"), 1, /The sinks are: cloud, jobs, old/);
  await check(outboxd("status", "--url", agent.adminUrl), 1, /--token/);
  await check(agent.command("status", "--interval", "soon"), 2, /--interval must be a duration/);
  agent.configure("shard = 1");
  await check(agent.command("reload"), 1, /outboxd.toml:4.*shards/);
});

test("health needs no token, and a watch outlasts a restart", async (t) => {
  const agent = await Agent.start(t, "");
  await check(outboxd("health", "--url", agent.adminUrl), 0, /^ok\n$/);
  const watch = agent.launch("status", "--watch", "--interval", "20ms");
  t.after(() => watch.stop());
  await eventually(() => watch.out.includes("accepting 0/s"));
  await agent.process.stop();
  await check(agent.command("health"), 1, /no answer from the agent/);
  await eventually(() => watch.out.includes("no answer from the agent"));
  await agent.start();
  await agent.post("readings", "[1]");
  await eventually(() => /default +ok +1 /.test(watch.out));
  assert(!watch.out.includes("\x1b"));
  watch.child.stdout.destroy();
  await check(watch.finished, 1, /cannot write the output/);
});

test("no control character of a payload or a reply reaches a terminal", async (t) => {
  const receiver = await startReceiver(t);
  receiver.answer = () => [422, "no\x1b[2J\x9b31m\x07good"];
  const agent = await Agent.start(t, receiver.sink("cloud"));
  const payload = '{"text":"\\u001b[2J \x9b31m \x7f é"}';
  const id = (await agent.post("readings", payload)).message_id;
  await agent.reaches("cloud", "dead", 1);
  for (const args of [
    ["show", id],
    ["show", id, "--json"],
    ["dead", "list", "cloud"],
    ["dead", "export", "cloud"],
  ]) {
    const { out } = await check(onTerminal(agent, ...args).finished, 0, /good/);
    for (const control of "\x1b\x9b\x07\x7f") assert(!out.includes(control), `${args}: ${out}`);
    if (out.startsWith("{")) assert.deepEqual(JSON.parse(out).payload, JSON.parse(payload));
  }
  assert((await agent.command("dead", "export", "cloud")).out.includes(payload), "a file gets the exact bytes");
});

test("drain succeeds only once nothing is left, dead letters included", async (t) => {
  const receiver = await startReceiver(t);
  receiver.answer = (body) => (body === "[2]" ? [422] : [200]);
  const agent = await Agent.start(t, receiver.sink("cloud"));
  await agent.command("pause", "cloud");
  for (const body of ["[1]", "[2]"]) await agent.post("readings", body);
  await check(
    agent.command("drain", "--timeout", "10ms"),
    1,
    /cloud: 2 pending/,
    /outboxd resume cloud/,
    /drain --undo/
  );
  assert.equal((await agent.post("readings", "[3]")).code, "shutting_down");
  await check(agent.command("status"), 0, /draining: new messages are refused/);

  const waiting = onTerminal(agent, "drain");
  await eventually(() => waiting.out.includes("0%  2 messages to go"));
  await agent.command("resume", "cloud");
  await check(waiting.finished, 1, /0 messages waiting and 1 dead letter;/);
  receiver.answer = () => [200];
  await agent.command("dead", "requeue", "cloud", "--all");
  await check(agent.command("drain"), 0, /Everything is delivered/);
  assert.deepEqual(receiver.received, ["[1]", "[2]"]);
  await check(agent.command("drain", "--undo"), 0);
  assert.equal((await agent.post("readings", "[3]")).status, "queued");
});

test("backlogs are moved, discarded and replayed, and the store is looked after", async (t) => {
  const receiver = await startReceiver(t);
  const agent = await Agent.start(t, pullSink("old") + pullSink("older"));
  await agent.post("readings?split=true", "[[1],[2],[3]]");
  await check(agent.command("discard", "old"), 1);
  agent.configure(receiver.sink("cloud"));
  await agent.command("reload");
  await check(
    agent.command("move", "old", "--to", "cloud"),
    0,
    /3 messages and 0 dead letters moved from old to cloud/
  );
  await agent.reaches("cloud", "delivered", 3);

  for (const [answer, code, outcome] of [
    ["\n", 1, /nothing was discarded/],
    ["Y\n", 0, /3 messages discarded/],
  ]) {
    const asking = onTerminal(agent, "discard", "older");
    await eventually(() => asking.out.includes("Discard 3 messages"));
    asking.child.stdin.write(answer);
    await check(asking.finished, code, outcome);
  }

  await agent.post("alerts", "[4]");
  await agent.reaches("cloud", "delivered", 4);
  await check(agent.command("replay", "cloud", "--since", "1h", "--topic", "alerts"), 0, /1 message queued again/);
  await agent.reaches("cloud", "delivered", 5);
  await check(agent.command("replay", "cloud"), 2, /--since/);
  await check(agent.command("verify"), 0, /^ok: \d+ pages and 4 messages checked, 0 corrupt/);
  const backup = JSON.parse((await check(agent.command("backup", "copy.db", "--json"), 0)).out);
  assert.equal(fs.statSync(agent.file("copy.db")).size, backup.bytes);
  await check(agent.command("backup", "copy.db"), 1, /exists/);
  await check(agent.command("purge", "--older-than", "1h"), 0, /^0 delivered messages purged/);
  await check(agent.command("purge"), 0, /^4 delivered messages purged/);
  await check(agent.command("maintain", "--vacuum"), 0, /The database takes \d/);
});

test("damage fails verify, and shows in status", async (t) => {
  const agent = await Agent.start(t, "");
  await agent.post("readings", '["find me"]');
  await agent.command("maintain");
  const database = fs.openSync(agent.file("outbox.db"), "r+");
  fs.writeSync(database, "lose", fs.readFileSync(database).indexOf("find me"));
  fs.closeSync(database);
  await check(agent.command("verify"), 1, /NOT OK/);
  await check(agent.command("status"), 0, /damage found at/, /The old database is kept at \//);
});

test("over TLS, the data directory vouches for the agent, and otherwise --ca must", async (t) => {
  const agent = await Agent.start(t, "");
  const [cert, key] = [agent.file("cert.pem"), agent.file("key.pem")];
  const request = "req -x509 -newkey ed25519 -nodes -subj /CN=agent -addext subjectAltName=IP:127.0.0.1".split(" ");
  execFileSync("openssl", [...request, "-out", cert, "-keyout", key], { stdio: "ignore" });
  await agent.process.stop();
  agent.configure(`admin.tls = { cert = '${cert}', key = '${key}', client_ca = '${cert}' }`);
  await agent.start();
  const identity = ["--cert", cert, "--key", key];
  await check(agent.command("status", ...identity), 0, /status page: https:/);
  await check(agent.command("status"), 1);
  await check(outboxd("health", "--url", agent.adminUrl, ...identity), 1, /--ca/);
  await check(outboxd("health", "--url", agent.adminUrl, "--ca", cert, ...identity), 0);
});
