"use strict";

// Drives the status page in headless Chromium. With SCREENSHOTS set to a directory, it leaves pictures there.
const assert = require("node:assert/strict");
const { execSync } = require("node:child_process");
const { test } = require("node:test");
const { chromium } = require("playwright-core");
const { Agent, eventually, pullSink, startReceiver } = require("./rig");

const markup = "<img src=/injected onerror=\"document.title='injected'\"><b>bold</b>";
const payload = `{"count": 123456789012345678901234567890, "note": ${JSON.stringify(markup)}}`;

async function openBrowser(t) {
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM || execSync("command -v chromium").toString().trim(),
    args: ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, locale: "en-GB" });
  page.setDefaultTimeout(60000);
  return page;
}

// Also checks that the page fits each width.
async function photograph(page, name) {
  for (const [shape, width] of [
    ["narrow", 360],
    ["wide", 1200],
  ]) {
    await page.setViewportSize({ width, height: 800 });
    assert((await page.evaluate("document.documentElement.scrollWidth")) <= width, `${name} overflows when ${shape}`);
    for (const colorScheme of process.env.SCREENSHOTS ? ["dark", "light"] : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${shape}-${colorScheme}.png`, fullPage: true });
    }
  }
}

test("the status page", async (t) => {
  const receiver = await startReceiver(t);
  const cloudSink = receiver.sink("cloud", "topics = ['readings']\nbreaker = { failures = 1, cooldown = '1h' }");
  const agent = await Agent.start(t, cloudSink + pullSink("old", "topics = ['legacy']"));
  const page = await openBrowser(t);
  const [requests, faults] = [[], []];
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Security Policy|Trusted/.test(message.text()) && faults.push(message.text()));
  const sees = (text, within = page) => within.getByText(text).first().waitFor();
  const press = (name, within = page) => within.getByRole("button", { name, exact: true }).first().press("Enter");
  const cloud = page.getByRole("article", { name: "cloud" });
  const dialog = page.getByRole("dialog");
  const lookUp = async (id) => {
    await page.getByLabel("Message id").fill(id);
    await press("Look up");
  };

  await t.test("signs in by form or by link, and hides the token", async () => {
    const reply = await page.goto(agent.adminUrl);
    assert.match(reply.headers()["content-security-policy"], /^default-src 'none'/);
    await page.getByLabel("Admin token").fill("wrong");
    await press("Sign in");
    await sees("does not accept this token");
    await photograph(page, "sign-in");
    await page.getByLabel("Admin token").fill(` ${agent.token} `);
    await press("Sign in");
    await sees("All is well");
    await Promise.all([page.waitForEvent("load"), press("Sign out")]);
    await sees("Admin token");
    await page.goto((await agent.command("page")).out);
    await sees("All is well");
    assert.equal(page.url(), `${agent.adminUrl}/`);
  });

  await t.test("explains an outage, and ends it with Retry now", async () => {
    receiver.answer = () => [503, "down for maintenance"];
    await agent.post("readings?split=true", JSON.stringify(Array(1200).fill({ kpa: 708.8 })));
    for (const text of ["Circuit open", "is down or overloaded", "HTTP 503: down for maintenance", "1,200"])
      await sees(text, cloud);
    await sees("Needs attention: cloud");
    await sees("Peak 1,200", page.locator("figure", { hasText: "Backlog" }));
    await page.getByLabel("List").selectOption("Waiting");
    await sees("the circuit is open");
    await press("Show more");
    await page.getByRole("listitem").nth(39).waitFor();
    await page.getByLabel("List").selectOption("Dead letters");
    await sees("cloud has no dead letters");
    await photograph(page, "outage");
    receiver.answer = () => [200];
    await press("Retry now", cloud);
    await sees("All is well");
    await eventually(() => receiver.received.length === 1200);
  });

  await t.test("shows a dead letter's markup as text, and requeues it", async () => {
    receiver.answer = () => [422, markup];
    const id = (await agent.post("readings", payload, { "Outbox-Meta-Payload": markup })).message_id;
    await sees("1 message could not be delivered", cloud);
    await press("Show dead letters", cloud);
    await sees(markup, page.getByRole("listitem"));
    await photograph(page, "dead");
    await press(id);
    await dialog.waitFor();
    assert.equal(await dialog.locator("pre").textContent(), payload);
    assert.equal(await page.locator("main img, dialog img, b").count(), 0);
    await photograph(page, "message");
    receiver.answer = () => [200];
    await press("Requeue", dialog);
    await sees("cloud has no dead letters");
    await eventually(() => receiver.received.includes(payload));
  });

  await t.test("deletes only after asking, and requeues by filter", async () => {
    receiver.answer = () => [422];
    const [first] = (await agent.post("readings?split=true", "[[1],[2]]")).message_ids;
    await page.getByRole("listitem").nth(1).waitFor();
    receiver.answer = () => [200];
    for (const choice of ["dismiss", "accept"]) {
      assert.equal((await agent.status()).sinks.cloud.dead, 2);
      await Promise.all([page.waitForEvent("dialog").then((question) => question[choice]()), press("Delete")]);
    }
    await page.getByText(first).waitFor({ state: "detached" });
    await page.getByLabel("Class").fill("rejected");
    await press("Refresh");
    await press("Requeue all that match");
    await agent.reaches("cloud", "delivered", 1202);
    assert(receiver.received.includes("[2]") && !receiver.received.includes("[1]"));
  });

  await t.test("pauses, looks up and resumes", async () => {
    await press("Pause", cloud);
    await sees("An operator paused it", cloud);
    await lookUp("nonsense");
    await sees("this is not a message id");
    await lookUp((await agent.post("readings", `é ${markup}`, { "Content-Type": "text/html" })).message_id);
    await sees("the sink is paused", dialog);
    assert.equal(await dialog.locator("pre").textContent(), `é ${markup}`);
    await page.keyboard.press("Escape");
    await press("Resume", cloud);
    await agent.reaches("cloud", "delivered", 1203);
  });

  await t.test("shows orphans, draining, a lost agent and damage", async () => {
    await agent.post("legacy", "[1]");
    agent.configure(cloudSink);
    await agent.command("reload");
    await agent.command("drain", "--timeout", "1ms");
    await sees("no longer in the configuration", page.getByRole("article", { name: "old" }));
    await sees("The agent is draining");
    for (const url of requests) assert(url.startsWith(`${agent.adminUrl}/`) && !url.includes("injected"), url);

    await agent.suffersDamage();
    await sees("The agent does not answer; these figures are from");
    await page.goto((await agent.command("page")).out);
    await sees("The database was found damaged");
    await photograph(page, "damage");
  });

  assert.deepEqual(faults, []);
});
