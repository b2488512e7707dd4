"use strict";
// Usage: WEBHOOK_SECRET=… node receiver.js DIR [PORT]
// Stores each signed message once, as DIR/ID, however often it is delivered.

const { randomUUID } = require("node:crypto");
const fs = require("node:fs/promises");
const http = require("node:http");
const path = require("node:path");
const { Webhook } = require("standardwebhooks");

const [directory, port = "8080"] = process.argv.slice(2);
const webhook = new Webhook(process.env.WEBHOOK_SECRET || "");
const bodyBytesMax = 1024 * 1024;

/**
 * The effect and the record of the id must be one atomic step; here, a link. In SQL it is a unique id column with
 * ON CONFLICT DO NOTHING, in the transaction of the effect.
 * @param {string} id
 * @param {Buffer} body
 */
async function storeOnce(id, body) {
  const draft = path.join(directory, `.${randomUUID()}`);
  try {
    await fs.writeFile(draft, body);
    await sync(draft);
    await fs.link(draft, path.join(directory, id));
    return "stored";
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code === "EEXIST") return "repeat";
    throw error;
  } finally {
    await fs.rm(draft, { force: true });
    await sync(directory);
  }
}

/** @param {string} name */
async function sync(name) {
  const file = await fs.open(name);
  await file.sync().finally(() => file.close());
}

/**
 * The status tells outboxd what to do: 2xx is done, 400 and 413 make a dead letter, and 401 and 500 are tried again.
 * @param {http.IncomingMessage} request
 */
async function receive(request) {
  if (!(Number(request.headers["content-length"]) <= bodyBytesMax)) return 413;
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  const body = Buffer.concat(chunks);
  try {
    webhook.verify(body, /** @type {Record<string, string>} */ (request.headers));
  } catch (error) {
    return error instanceof SyntaxError ? 400 : 401;
  }
  const id = String(request.headers["webhook-id"]);
  if (!/^[\w-]+$/.test(id)) return 400;
  console.log(id, await storeOnce(id, body));
  return 204;
}

const server = http.createServer(async (request, response) => {
  const status = await receive(request).catch((error) => {
    console.error(error);
    return 500;
  });
  response.writeHead(status).end();
});
fs.mkdir(directory, { recursive: true }).then(() =>
  server.listen(Number(port), "127.0.0.1", () => {
    console.log(`listening on port ${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`);
  })
);
