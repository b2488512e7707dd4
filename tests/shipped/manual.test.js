"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { Commands } = require("./commands");
const { Configurations } = require("./configurations");
const { commandsOf, configurations, pages } = require("./pages");
const { read, root, testWithRig: test } = require("./rig");

const counts = { configurations: 0, run: 0, parsed: 0 };

function checkLinks({ name, prose }) {
  for (const [, target, anchor] of prose.matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)) {
    const file = target ? path.join(root, path.dirname(name), target) : path.join(root, name);
    assert(fs.existsSync(file), `${name} links to ${target}`);
    if (!anchor) continue;
    const slug = ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replace(/ /g, "-");
    assert([...read(file).matchAll(/^#+ (.*)/gm)].map(slug).includes(anchor), `${name} links to ${target}#${anchor}`);
  }
}

for (const page of pages) {
  test(page.name, async (rig) => {
    const settings = new Configurations(rig);
    for (const { language, code, place } of page.blocks) {
      if (language === "json") assert.doesNotThrow(() => code.includes("…") || JSON.parse(code), place);
      if (language === "toml") await settings.check(code, place).then(() => ++counts.configurations);
      if (language !== "sh") continue;
      await rig.succeed(["bash", "-n", "-c", code]);
      const commands = new Commands(rig, page.name.startsWith("examples/") ? "examples" : ".", place);
      for (const words of commandsOf(code)) ++counts[(await commands.try(words)) ? "run" : "parsed"];
      await commands.close();
    }
    for (const [, line] of page.prose.matchAll(/`outboxd ([a-z][^`]*)`/g)) {
      await new Commands(rig, ".", page.name).parse(line.split(/\s+/));
    }
    checkLinks(page);
  });
}

for (const name of configurations) test(name, (rig) => new Configurations(rig).check(read(name), name));

test("the README lists every page", async () => {
  for (const { name } of pages.filter((page) => page.name.startsWith("docs/"))) {
    assert(read("README.md").includes(`(${name})`), name);
  }
});

test("a page that has drifted fails", async (rig) => {
  await assert.rejects(new Configurations(rig).check("[dedupe]\n# windows = '1h'", "page"), /windows/);
  const commands = new Commands(rig, ".", "page");
  const drifted = [
    "outboxd stats",
    "sudo -u outboxd outboxd status --verbatim",
    "outboxd dead list cloud \\\n  --since 'last week' >list",
    "outboxd serve --to ftp://example.com",
    `curl -H 'Content-Type: application/json' -d '{"kpa":}' http://127.0.0.1:3000/ingest`,
    "scripts/start",
  ];
  for (const script of drifted)
    await assert.rejects(commands.try(commandsOf(script)[0]), assert.AssertionError, script);
});

test("the pages' blocks were found", async () => {
  console.log(counts);
  assert(counts.configurations >= 10 && counts.run >= 10);
});
