"use strict";

// Checks deploy/monitoring with the real Prometheus and promtool.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const { test } = require("node:test");
const yaml = require("yaml");
const { Agent, eventually, inRepository, launch, startReceiver } = require("./rig");

const read = (name) => fs.readFileSync(inRepository(name), "utf8");
const { rules } = yaml.parse(read("deploy/monitoring/alerts.yml")).groups[0];
const dashboard = JSON.parse(read("deploy/monitoring/dashboard.json"));

// Prometheus does not say which port it got for 0.
async function freeAddress() {
  const server = net.createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return `127.0.0.1:${port}`;
}

test("each alert passes its unit test, and has a runbook", () => {
  execFileSync("promtool", ["test", "rules", inRepository("deploy/monitoring/alerts_test.yml")], { stdio: "inherit" });
  for (const { alert } of rules) {
    assert(read("deploy/monitoring/alerts_test.yml").includes(`alertname: ${alert}\n`), alert);
    assert(read("docs/operations.md").includes(`### ${alert}\n`), alert);
  }
});

test("a live agent gives data for every alert and every panel", async (t) => {
  const receiver = await startReceiver(t);
  const agent = await Agent.start(t, receiver.sink("cloud"));
  const metrics = await (await fetch(`${agent.adminUrl}/metrics`)).text();
  execFileSync("promtool", ["check", "metrics"], { input: metrics });
  for (const [, name] of metrics.matchAll(/^# TYPE outbox_(\w+)/gm)) {
    assert.match(read("docs/admin.md"), new RegExp(`\`${name}[\`{]`), `docs/admin.md lacks ${name}`);
  }

  const settings = {
    global: { scrape_interval: "200ms" },
    rule_files: [inRepository("deploy/monitoring/alerts.yml")],
    scrape_configs: [{ job_name: "outboxd", static_configs: [{ targets: [new URL(agent.adminUrl).host] }] }],
  };
  fs.writeFileSync(agent.file("prometheus.yml"), yaml.stringify(settings));
  const address = await freeAddress();
  const prometheus = launch(
    "prometheus",
    [`--web.listen-address=${address}`, "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb"],
    { cwd: agent.directory }
  );
  try {
    await eventually(
      () => prometheus.err.includes("ready to receive") || assert.equal(prometheus.child.exitCode, null, prometheus.err)
    );
    const hasData = async (query) => {
      const reply = await (await fetch(`http://${address}/api/v1/query?${new URLSearchParams({ query })}`)).json();
      assert.equal(reply.status, "success", `${query}: ${reply.error}`);
      return reply.data.result.some(({ value }) => value[1] !== "NaN");
    };
    const panels = dashboard.panels.flatMap((panel) => panel.targets);
    const queries = [
      ...panels.map(({ expr }) => expr.replace(/\$(instance|sink)/g, ".*").replace(/\$__rate_interval/g, "1m")),
      ...[...rules.map(({ expr }) => expr), JSON.stringify(dashboard.templating).replace(/\\/g, "")].flatMap((text) =>
        text.match(/\b(up|outbox_\w+)(\{.*?\})?/g)
      ),
    ];
    assert(queries.length > panels.length + rules.length);
    for (const query of queries) {
      await eventually(async () => {
        await Promise.all([agent.post("readings", "[1]"), agent.post("readings", "not JSON")]);
        return hasData(query);
      }).catch((error) => assert.fail(`no data for ${query}: ${error.message}`));
    }
  } finally {
    await prometheus.stop();
  }
});
