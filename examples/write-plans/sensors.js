"use strict";
// Usage: node sensors.js [COUNT]
// Simulates five pumps, of whose readings every fiftieth fails. On SIGTERM it says how many events were accepted.

const { setTimeout: pause } = require("node:timers/promises");
const { enqueue } = require("../enqueue");
const { errorPlan, readingPlan } = require("./plans");

async function main() {
  let count = Number(process.argv[2] || Infinity);
  process.on("SIGTERM", () => (count = 0));
  let sent = 0;
  for (; sent < count; ++sent) {
    const device = `pump-${sent % 5}`;
    const plan =
      sent % 50 === 49
        ? errorPlan(device, new Error(`no answer from modbus://service:hunter2@${device}:502`))
        : readingPlan(device, Math.round(7000 + 200 * Math.sin(sent / 40)) / 10);
    await enqueue("telemetry", plan.eventId, plan);
    await pause(10);
  }
  console.log(`${sent} events accepted`);
}

main();
