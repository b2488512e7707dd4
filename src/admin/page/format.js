// Quantities, for people.

/** @param {number} number */
export const count = (number) => number.toLocaleString("en", { maximumFractionDigits: number < 10 ? 1 : 0 });

/** @type {(number: number, noun: string) => string} */
export const countOf = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @type {(amount: number, units: [string, number][]) => string} */
function inUnits(amount, units) {
  const [name, scale] = units.find((unit) => amount >= unit[1]) || units[units.length - 1];
  return `${count(amount / scale)} ${name}`;
}

/** @param {number} bytes */
export const size = (bytes) =>
  inUnits(bytes, [
    ["TiB", 2 ** 40],
    ["GiB", 2 ** 30],
    ["MiB", 2 ** 20],
    ["KiB", 2 ** 10],
    ["B", 1],
  ]);

/** @param {number} seconds */
export const duration = (seconds) =>
  inUnits(Math.ceil(seconds), [
    ["d", 86400],
    ["h", 3600],
    ["min", 60],
    ["s", 1],
  ]);

/**
 * In the browser's time zone, and without the date if that is today.
 * @param {string} time RFC 3339
 */
export function moment(time) {
  const date = new Date(time);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? date.toLocaleTimeString() : date.toLocaleString();
}
