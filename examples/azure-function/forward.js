"use strict";

const { app } = require("@azure/functions");
const { enqueue } = require("../enqueue");

/**
 * If this throws, Azure runs it again with the same queue message, and so with the same key.
 * @param {unknown} order
 * @param {import("@azure/functions").InvocationContext} context
 */
async function forward(order, context) {
  // Not invocationId, which is new on each run.
  const { id } = context.triggerMetadata || {};
  if (typeof id !== "string") throw new Error("the trigger gave no message id");
  const { status, message_id } = await enqueue("orders", id, order);
  context.log(`${id} is ${status} as ${message_id}`);
}

app.storageQueue("forward", { queueName: "orders", connection: "AzureWebJobsStorage", handler: forward });

module.exports = { forward };
