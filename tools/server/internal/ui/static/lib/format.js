// Numbers and times, for people.

const whole = new Intl.NumberFormat("en");
const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const threeDigits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

/** @param {number} n */
export const exact = (n) => whole.format(n);

/** @param {number} n */
export const compact = (n) => short.format(n < 10 ? Number(n.toPrecision(2)) : n);

/** @param {number} n @param {string} noun @param {string} [plural] */
export const count = (n, noun, plural = `${noun}s`) => `${exact(n)} ${n === 1 ? noun : plural}`;

/** @param {number} n */
export const entries = (n) => count(n, "entry", "entries");

/** Entries in Redis, rows apart from the rest. @param {Amount} amount */
export function blocksAndRows({ entries, bytes: total, rows, row_bytes }) {
  const blocks = count(entries - rows, "block");
  if (rows === 0) return blocks;
  if (rows === entries) return count(rows, "row");
  return `${blocks} (${bytes(total - row_bytes)}) and ${count(rows, "row")}${row_bytes ? ` (${bytes(row_bytes)})` : ""}`;
}

/** @param {number} n */
export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  let unit = 0;
  for (; n >= 1024 && unit < units.length - 1; unit++) n /= 1024;
  return `${n >= 1000 ? exact(Math.round(n)) : threeDigits.format(n)} ${units[unit]}`;
}

/** It never rounds to all or nothing. @param {number} share */
export function percent(share) {
  if (share > 0.999 && share < 1) return ">99.9%";
  return share > 0 && share < 0.001 ? "<0.1%" : `${Number((100 * share).toFixed(1))}%`;
}

/** @param {number} seconds */
export function latency(seconds) {
  seconds = Number(seconds.toPrecision(2));
  /** @type {[number, string]} */
  const [scale, unit] = seconds < 1e-6 ? [1e9, "ns"] : seconds < 1e-3 ? [1e6, "µs"] : seconds < 1 ? [1e3, "ms"] : [1, "s"];
  return `${threeDigits.format(seconds * scale)} ${unit}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 60) return `${seconds < 10 ? Number(seconds.toFixed(1)) : Math.floor(seconds)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min`;
  return seconds < 2 * 86400 ? `${Math.floor(seconds / 3600)} h` : `${Math.floor(seconds / 86400)} days`;
}

/** @param {string} time */
export function ago(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  return seconds < 60 ? "just now" : `${duration(seconds)} ago`;
}

/** In the browser's own zone. @param {number} milliseconds @param {boolean} [withSeconds] */
export function clock(milliseconds, withSeconds = true) {
  return new Date(milliseconds).toLocaleTimeString("en-GB", { timeStyle: withSeconds ? "medium" : "short" });
}

/**
 * Shortens a text to its ends, and the places where it first differs from each of some others.
 * @param {string} text @param {number} most letters @param {(string | undefined)[]} [others]
 */
export function clip(text, most, others = []) {
  const letters = [...text];
  if (letters.length <= most) return text;
  const differences = others.map((other = text) => {
    const theirs = [...other];
    return letters.findIndex((letter, i) => letter !== theirs[i]);
  });
  const marks = [...new Set([0, letters.length - 1, ...differences.filter((at) => at >= 0)])].sort((a, b) => a - b);
  /** @param {number} reach how many letters to keep on each side of a mark */
  function excerpt(reach) {
    let end = 0;
    return marks.flatMap((mark) => {
      const start = Math.max(mark - reach, end);
      const gap = start > end ? ["…"] : [];
      end = mark + reach + 1;
      return [...gap, ...letters.slice(start, end)];
    });
  }
  let reach = 0;
  while (excerpt(reach + 1).length <= most) reach++;
  return excerpt(reach).join("");
}

/** A key on one line, with its control characters escaped. @param {Key} key */
export const keyText = (key) => key.join(", ").replace(/[\0-\x1f]/g, (control) => JSON.stringify(control).slice(1, -1)) || '""';

/** @param {string} writeId */
export const shortId = (writeId) => writeId.slice(0, writeId.indexOf("-") + 9);

/** What a version parameter calls a commit. @param {Commit} commit */
export const versionArg = (commit) => String(commit.version || commit.write_id);

/** @param {string} version a number or a staged write's id */
export const versionName = (version) => (version.includes("-") ? `staged write ${shortId(version)}` : `version ${version}`);

/** @param {Commit} commit */
export function operation(commit) {
  if (commit.restored) return `rollback to ${commit.restored}`;
  return commit.written ? `${commit.operation} of ${count(commit.written, "row")}` : commit.operation;
}

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** @type {Record<TierName, string>} */
export const tierNames = { mmap: "Mapped files", memory: "Memory", disk: "Disk", shared: "Redis", store: "Store" };
