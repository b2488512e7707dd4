"use strict";
// Passes the manual's TOML through `outboxd check`, which contacts nothing.

const assert = require("node:assert/strict");
const TOML = require("smol-toml");
const { outboxd } = require("./rig");

// Fits a token, a password in a URL and a signing secret.
const secret = `whsec_${"A".repeat(40)}`;
const topLevelKeys = ["data_dir", "shards", "log_level", "ingest", "admin", "storage", "dedupe", "topics", "sinks"];

class Configurations {
  constructor(rig) {
    this.rig = rig;
    this.lastSink = { type: "http", url: "https://example.com/hook" };
  }

  // A value for each ${NAME}.
  static variablesOf(text) {
    const valueOf = (name) =>
      name === "DATABASE_URL" ? "host=db" : name.endsWith("_URL") ? "https://example.com" : secret;
    return Object.fromEntries([...text.matchAll(/\$\{(\w+)\}/g)].map(([, name]) => [name, valueOf(name)]));
  }

  // Checks the text as it stands, and with each commented key in turn.
  async check(text, place) {
    await this.checkOne(text, place);
    for (const { 0: mark, index } of text.matchAll(/^# (?=[\w.]+ = )/gm)) {
      await this.checkOne(text.slice(0, index) + text.slice(index + mark.length), `${place}, with a commented key`);
    }
  }

  async checkOne(text, place) {
    let config = TOML.parse(await this.withFiles(text));
    // An excerpt of a sink takes the type and URL of the one before it on its page.
    if (!Object.keys(config).every((key) => topLevelKeys.includes(key))) config = { sinks: { excerpt: config } };
    for (const [name, sink] of Object.entries(config.sinks || {})) {
      if (!sink.type) config.sinks[name] = { ...this.lastSink, ...sink };
      else if (sink.url) this.lastSink = { type: sink.type, url: sink.url };
    }
    const whole = TOML.stringify(config);
    const command = [outboxd, "check", "--config", this.rig.write("checked.toml", whole)];
    const { exitCode, output } = await this.rig.run(command, Configurations.variablesOf(whole));
    assert.equal(exitCode, 0, `${place}: ${output}`);
  }

  // Points secrets, certificates and keys at files that exist.
  async withFiles(text) {
    const pem = this.rig.path("identity.pem");
    const result = text
      .replace(/\$\{file:[^}]*\}/g, () => `\${file:${this.rig.write("secret", secret)}}`)
      .replace(/\b(cert|key|ca|client_ca) = "[^"]*"/g, `$1 = "${pem}"`);
    if (result.includes(pem) && !this.hasIdentity) {
      const request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=example"];
      this.hasIdentity = true;
      await this.rig.succeed([...request, "-keyout", pem, "-out", pem]);
    }
    return result;
  }
}

module.exports = { Configurations };
