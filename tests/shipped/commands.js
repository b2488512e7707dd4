"use strict";
// Runs the manual's commands. Only outboxd and curl are ever run, without a shell, and only against the rig's agent.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { Configurations } = require("./configurations");
const { outboxd, read, root } = require("./rig");

const localListener = /^(?:http:\/\/)?(?:127\.0\.0\.1|localhost):300([01])(?=\/|$)/;
const locationFlags = ["--config", "-c", "--data-dir", "--url", "--token"];
const sinkCommands = /^(list|pause|resume|retry-now|replay|move|discard|dead \w+) ([\w.-]+)/;
const isPlaceholder = (word) => /…|\$|^[A-Z]{2,}$/.test(word);

function without(flags, args) {
  return args.filter((word, i) => !flags.includes(word) && !flags.includes(args[i - 1]));
}

// The program and its arguments, less variables and whatever runs it as another user or in a container.
function unwrapped(words) {
  const isWrapped = words[0] === "sudo" || (/^(docker|kubectl)$/.test(words[0]) && words.includes("exec"));
  const isProgram = (word, i) =>
    /^(outboxd|curl)$/.test(word) && i + 1 < words.length && !/^(-u|exec)$/.test(words[i - 1]);
  const start = words.findIndex(isWrapped ? isProgram : (word) => !/^\w+=/.test(word));
  return start < 0 ? [""] : words.slice(start);
}

// The commands of one code block, which share an agent.
class Commands {
  constructor(rig, folder, place) {
    Object.assign(this, { rig, folder, place });
  }

  // Returns whether the command was run.
  async try(words) {
    for (const word of words.filter((text) =>
      /^(scripts|bench|deploy|examples|docs|tests|fuzz)\/[\w./-]*$/.test(text)
    )) {
      assert(fs.existsSync(path.join(root, word)), `${this.place}: there is no ${word}`);
    }
    const [program, ...args] = unwrapped(words);
    if (program === "scripts/run") return this.outboxd(["serve", ...args]);
    if (path.basename(program) === "outboxd") return this.outboxd(args);
    if (path.basename(program) === "outbox-loadgen") await this.parse(args, `${path.dirname(outboxd)}/outbox-loadgen`);
    return program === "curl" && this.curl(args);
  }

  // The command must exist, and its help must list each flag.
  async parse(args, program = outboxd) {
    const names = args.slice(0, args[0] === "dead" ? 2 : 1).filter((word) => /^[a-z-]+$/.test(word));
    const help = await this.rig.succeed([program, ...names, "--help"]);
    for (const word of [...names, ...args.flatMap((text) => text.match(/--[\w-]+/) || [])]) {
      assert(new RegExp(`${word}(?![\\w-])`).test(help), `${this.place}: ${args.join(" ")}`);
    }
  }

  async outboxd(args) {
    await this.parse(args);
    if (args.includes("--watch") || args.some((word) => word.startsWith("["))) return false;
    if (args[0] === "serve" || args[0] === "check") return this.check(args.slice(1));

    const [, , sink] = sinkCommands.exec(args.join(" ")) || [];
    const agent = await this.agentWith(
      sink,
      args[0] === "move" ? args.slice(2).find((word) => !/^-/.test(word)) : sink
    );
    const local = (word, i) => {
      if (/^(ID…?|[0-9a-f]{8}-\S*)$/.test(word)) return this.id;
      const isFile = /^(send|backup|export)$/.test(args[0]) && i > 0 && /[/.]|^(FILE|PATH|-)$/.test(word);
      if (!isFile) return word;
      return args[0] === "send" ? this.lines() : this.rig.path(`output-${this.rig.children.length}`);
    };
    const command = [outboxd, ...without(locationFlags, args).map(local), "--data-dir", agent.directory];
    if (args[0] === "drain") await this.deliverAll();
    if (args[0] === "export") await agent.stop();
    const { exitCode, output } = await this.rig.run(command, {}, this.rig.directory);
    // The agent has no dead letters to name.
    const passed = exitCode === 0 || (exitCode === 1 && args[0] === "dead" && command.includes(this.id));
    assert(passed, `${this.place}: outboxd ${args.join(" ")}\n${output}`);
    if (args[0] === "export" || args[0] === "drain") await this.close();
    return true;
  }

  // Serving or probing would contact the page's made-up hosts.
  async check(args) {
    const named = args.find((word, i) => /^(-c|--config)$/.test(args[i - 1]));
    const file = named && [path.join(root, this.folder, named)].find(fs.existsSync);
    const flags = [
      ...without(["--config", "-c"], args).filter((word) => word !== "--probe"),
      ...(file ? ["-c", file] : []),
    ];
    const env = { OUTBOXD_INGEST_TOKEN: "example-ingest-token", ...(file && Configurations.variablesOf(read(file))) };
    await this.rig.succeed([outboxd, "check", ...flags], env);
    return true;
  }

  async curl(args) {
    const url = args.find((word) => localListener.test(word));
    if (!url || isPlaceholder(url)) return false;
    const [, sink] = /\/v1\/sinks\/([^/]+)/.exec(url) || [];
    const agent = await this.agentWith(sink);
    // Rebuilt from the options that describe the request, so that no other one can name a host or a file.
    const request = args.flatMap((word, i) => {
      if (!/^(-[HXd]|--(header|request|json|data(-binary)?))$/.test(word)) return [];
      const value = args[i + 1].replace(/^(Authorization: Bearer) .*/, `$1 ${agent.token}`);
      return [word, value.startsWith("@") ? `@${this.lines()}` : value];
    });
    if (request.some((word) => /^\$|…/.test(word))) return false;
    const target = url.replace(localListener, (all, digit) => (digit === "0" ? agent.ingest : agent.admin));
    const { exitCode, output } = await this.rig.run(["curl", "-sS", "--fail-with-body", ...request, target]);
    assert.equal(exitCode, 0, `${this.place}: curl ${args.join(" ")}\n${output}`);
    return true;
  }

  lines() {
    return this.rig.write("lines.jsonl", '{"kpa":708.8}\n');
  }

  // An agent that has these as pull sinks, and a message for an orphaned sink named "old".
  async agentWith(...sinks) {
    const start = (names) => {
      const config = names.map((name) => `sinks."${name}".type = "pull"\n`).join("");
      return this.rig.agent({ OUTBOXD_CONFIG: this.rig.write("agent.toml", config) }, this.place.replace(/\W/g, "-"));
    };
    if (!this.id) {
      const earlier = await start(["old"]);
      this.id = await earlier.post("readings", { kpa: 708.8 });
      await earlier.stop();
      this.sinks = ["default"];
    }
    const missing = new Set(sinks.filter((name) => name && name !== "old" && !this.sinks.includes(name)));
    if (missing.size > 0) await this.close();
    this.sinks.push(...missing);
    if (!this.agent) this.agent = await start(this.sinks);
    return this.agent;
  }

  async deliverAll() {
    for (const [name, { state }] of Object.entries((await this.agent.call("status")).sinks)) {
      if (state === "orphaned") {
        await this.agent.call(`sinks/${name}/discard`, {});
        continue;
      }
      const { messages } = await this.agent.call(`sinks/${name}/claim`, {});
      const results = messages.map(({ id, lease_token }) => ({ id, lease_token, outcome: "delivered" }));
      if (results.length > 0) await this.agent.call(`sinks/${name}/settle`, { results });
    }
  }

  async close() {
    if (this.agent) await this.agent.stop();
    this.agent = null;
  }
}

module.exports = { Commands };
