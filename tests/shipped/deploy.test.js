"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const YAML = require("yaml");
const { outboxd, read, root, testWithRig: test } = require("./rig");

const build = path.dirname(outboxd);
const imageVariables = Object.fromEntries(
  [...read("Dockerfile").matchAll(/(OUTBOXD_\w+)=(\S+)/g)].map((m) => m.slice(1))
);

test("cmake --install gives a working program and its man page", async (rig) => {
  await rig.succeed(["cmake", "--install", build, "--prefix", rig.path("prefix")]);
  assert.deepEqual(fs.readdirSync(rig.path("prefix")).sort(), ["bin", "share"]);
  const help = await rig.succeed([rig.path("prefix/bin/outboxd"), "--help"]);
  await rig.succeed(["mandoc", "-Tlint", "-Wwarning", rig.path("prefix/share/man/man1/outboxd.1.gz")]);
  const names = (text, pattern) => [...text.matchAll(pattern)].map(([, name]) => name).sort();
  const commands = names(help.split("Example")[0], /^ {2}([a-z][a-z-]*) {2}/gm);
  assert.deepEqual(names(read("docs/outboxd.1"), /^\.It Cm (\S+)/gm), commands);
});

test("the Debian package holds a valid, hardened service", async (rig) => {
  await rig.succeed(["cpack", "--config", `${build}/CPackConfig.cmake`, "-B", rig.directory]);
  const deb = rig.path(fs.readdirSync(rig.directory).find((name) => name.endsWith(".deb")));
  assert.match(await rig.succeed(["dpkg-deb", "--field", deb, "Depends"]), /libsqlite3/);
  await rig.succeed(["dpkg-deb", "--extract", deb, rig.path("root")]);
  const installed = (name) => rig.path(`root${name}`);
  assert.equal(fs.statSync(installed("/etc/outboxd/environment")).mode & 0o077, 0);
  assert.match(await rig.succeed(["file", installed("/usr/bin/outboxd")]), /, stripped/);

  const text = read(installed("/lib/systemd/system/outboxd.service"));
  const [, program, config] = /^ExecStart=(\S+) serve --config (\S+)$/m.exec(text);
  await rig.succeed([installed(program), "check", "--config", installed(config)]);
  const unit = rig.write("outboxd.service", text.replaceAll(program, installed(program)));
  assert.doesNotMatch(await rig.succeed(["systemd-analyze", "verify", "--man=no", unit]), /outboxd/);
  await rig.succeed(["systemd-analyze", "security", "--offline=true", "--threshold=20", unit]);
});

test("the image needs a token and a destination, and its health check follows the agent", async (rig) => {
  const env = { ...imageVariables, OUTBOXD_TO: "https://example.com/hook" };
  assert.equal((await rig.run([outboxd, "check"], env)).exitCode, 2);
  await rig.succeed([outboxd, "check"], { ...env, OUTBOXD_INGEST_TOKEN: "example-ingest-token" });

  await rig.succeed(["deploy/image/assemble", outboxd, rig.path("image")]);
  const [program, ...args] = JSON.parse(/^HEALTHCHECK .* CMD (.*)$/m.exec(read("Dockerfile"))[1]);
  const agent = await rig.agent();
  const check = [[rig.path(`image${program}`), ...args], { OUTBOXD_DATA_DIR: agent.directory }];
  await rig.succeed(...check);
  await agent.stop("SIGKILL");
  assert.equal((await rig.run(...check)).exitCode, 1);
});

test("the Compose demo is valid, and so are the files that it mounts", async (rig) => {
  const folder = path.join(root, "deploy/compose");
  const { services } = YAML.parse(await rig.succeed(["/usr/bin/docker-compose", "config"], {}, folder));
  const mounts = Object.values(services).flatMap(({ volumes }) => volumes.map((volume) => volume.split(":")));
  for (const [source] of mounts) assert(!source.includes("/") || fs.existsSync(source), source);
  const { environment } = services.outboxd;
  const [config] = mounts.find(([, target]) => target === environment.OUTBOXD_CONFIG);
  await rig.succeed([outboxd, "check"], { ...imageVariables, ...environment, OUTBOXD_CONFIG: config });
  await rig.succeed(["promtool", "check", "config", "prometheus.yml"], {}, folder);
});

test("an agent with the manifests' configuration answers their probes and scrapes", async (rig) => {
  const objects = YAML.parseAllDocuments(read("deploy/kubernetes/outboxd.yaml")).map((document) => document.toJS());
  const object = (wanted) => objects.find(({ kind }) => kind === wanted);
  const { metadata, spec } = object("StatefulSet").spec.template;
  const [container] = spec.containers;
  const ports = Object.fromEntries(
    container.ports.map(({ name, containerPort }) => [name, `0.0.0.0:${containerPort}`])
  );
  assert.deepEqual(ports, { ingest: imageVariables.OUTBOXD_LISTEN, admin: imageVariables.OUTBOXD_ADMIN_LISTEN });
  assert.equal(container.volumeMounts.find(({ name }) => name === "data").mountPath, imageVariables.OUTBOXD_DATA_DIR);
  assert.equal(`0.0.0.0:${metadata.annotations["prometheus.io/port"]}`, ports.admin);

  const config = rig.write("outboxd.toml", object("ConfigMap").data["outboxd.toml"]);
  const agent = await rig.agent({ OUTBOXD_CONFIG: config, OUTBOXD_INGEST_TOKEN: "example-ingest-token" });
  const get = async ({ port, path: target }) => (await fetch(agent[port] + target)).status;
  const probe = () =>
    Promise.all(["startup", "liveness", "readiness"].map((kind) => get(container[`${kind}Probe`].httpGet)));
  assert.equal(await get({ port: "admin", path: metadata.annotations["prometheus.io/path"] }), 200);
  assert.deepEqual(await probe(), [200, 200, 200]);
  await agent.call("drain", {});
  assert.deepEqual(await probe(), [200, 200, 503]);
});
