// What all charts share: a frame that fits its box, axes, and a cursor that follows the pointer or the arrow keys.
import { fill, h, svg } from "./dom.js";
import { clock } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{left: number, top: number, width: number, height: number}} Box */
/** @typedef {{at: (value: number) => number, ticks: number[]}} Scale at is 0 at the bottom and 1 at the top */

/** Cursors outlast the redrawing of their charts. @type {Map<string, [column: number, row: number]>} */
const cursors = new Map();
addEventListener("hashchange", () => cursors.clear());

/**
 * @param {object} spec
 * @param {string} spec.label says what it shows, and is unique on its page
 * @param {number} spec.height
 * @param {(width: number) => number} [spec.margin] on the left
 * @param {number} spec.columns
 * @param {number} [spec.rows]
 * @param {(plot: Box) => Child} spec.draw
 * @param {(column: number, row: number) => Child} spec.describe
 * @param {(column: number, row: number) => void} [spec.choose]
 */
export function chart({ label, height, margin = () => 58, columns, rows = 1, draw, describe, choose }) {
  const picture = svg("svg", { height, "aria-hidden": "true" });
  const marker = svg("rect", { class: rows > 1 ? "cursor cell" : "cursor" });
  const tip = h("div", { class: "tip", role: "status", hidden: true });
  const frame = h("div", {
    class: "chart", tabindex: 0, role: "group", "aria-label": `${label}. The arrow keys read its values.`,
    onpointermove: point, onpointerdown: point, onkeydown: press, onblur: () => move(),
    onpointerleave: (/** @type {PointerEvent} */ event) => event.pointerType === "mouse" && move(),
    onclick: (/** @type {PointerEvent} */ event) => event.pointerType !== "touch" && pick(),
  }, picture, tip);
  let plot = { left: 0, top: 10, width: 0, height: height - 34 };

  // The old chart's blur, as it is replaced, must not lose the cursor.
  const inherited = cursors.get(label);
  let first = true;
  const observer = new ResizeObserver(() => {
    if (!frame.isConnected) return observer.disconnect();
    const left = margin(frame.clientWidth);
    plot = { ...plot, left, width: Math.max(frame.clientWidth - left - 8, 1) };
    fill(picture, draw(plot), marker);
    // A key may have been pressed before the first drawing.
    move(cursors.get(label) ?? (first ? inherited : undefined));
    first = false;
  });
  observer.observe(frame);

  /** @param {[number, number]} [cursor] */
  function move(cursor) {
    const inside = cursor && cursor[0] >= 0 && cursor[0] < columns && cursor[1] >= 0 && cursor[1] < rows;
    tip.hidden = !inside;
    marker.setAttribute("visibility", inside ? "visible" : "hidden");
    if (!inside) return void cursors.delete(label);
    cursors.set(label, cursor);
    const cell = { width: plot.width / columns, height: plot.height / rows };
    const place = { x: plot.left + cursor[0] * cell.width, y: plot.top + cursor[1] * cell.height, ...cell };
    for (const [name, value] of Object.entries(place)) marker.setAttribute(name, String(value));
    fill(tip, describe(...cursor));
    const after = place.x + cell.width + 8;
    tip.style.left = `${after + tip.offsetWidth < frame.clientWidth ? after : Math.max(place.x - 8 - tip.offsetWidth, 0)}px`;
    tip.style.top = `${Math.max(Math.min(place.y, height - 24 - tip.offsetHeight), 0)}px`;
  }

  /** @param {PointerEvent} event */
  function point(event) {
    const { left, top } = frame.getBoundingClientRect();
    move([
      Math.floor(((event.clientX - left - plot.left) / plot.width) * columns),
      Math.floor(((event.clientY - top - plot.top) / plot.height) * rows),
    ]);
  }

  function pick() {
    const cursor = cursors.get(label);
    if (cursor) choose?.(...cursor);
  }

  /** @param {KeyboardEvent} event */
  function press(event) {
    if (event.key === "Enter") return pick();
    if (event.key === "Escape") return move();
    /** @type {Record<string, [number, number] | undefined>} */
    const steps = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], Home: [-columns, 0], End: [columns, 0], ...(rows > 1 && { ArrowUp: [0, -1], ArrowDown: [0, 1] }) };
    const [step, cursor] = [steps[event.key], cursors.get(label)];
    if (!step || event.altKey || event.metaKey) return;
    event.preventDefault();
    move(cursor ? [clamp(cursor[0] + step[0], columns), clamp(cursor[1] + step[1], rows)] : [["Home", "ArrowRight"].includes(event.key) ? 0 : columns - 1, 0]);
  }
  return frame;
}

/** @param {number} index @param {number} length */
const clamp = (index, length) => Math.max(0, Math.min(index, length - 1));

/** From zero to a round number. @param {number} greatest @param {1000 | 1024} [base] @returns {Scale} */
export function linearScale(greatest, base = 1000) {
  greatest ||= 1;
  const unit = base ** Math.floor(Math.log(greatest) / Math.log(base));
  const power = unit * 10 ** Math.floor(Math.log10(greatest / unit / 4));
  const step = power * ([1, 2, 2.5, 5].find((n) => 4 * n * power >= greatest) ?? 10);
  const steps = Math.ceil(greatest / step);
  return { at: (value) => value / (steps * step), ticks: Array.from({ length: steps + 1 }, (_, i) => i * step) };
}

/** Whole powers of ten around some positive values. @param {number[]} values @returns {Scale} */
export function logScale(values) {
  const low = Math.floor(Math.log10(Math.min(...values)));
  const span = Math.max(Math.ceil(Math.log10(Math.max(...values))) - low, 1);
  return { at: (value) => (Math.log10(value) - low) / span, ticks: Array.from({ length: span + 1 }, (_, i) => 10 ** (low + i)) };
}

/** @param {Box} plot @param {Scale} scale @param {number} value */
export const yOf = (plot, scale, value) => plot.top + plot.height * (1 - scale.at(value));

/** @param {Box} plot @param {Scale} scale @param {(value: number) => string} spell */
export function valueAxis(plot, scale, spell) {
  return scale.ticks.map((tick) => {
    const y = Math.round(yOf(plot, scale, tick)) + 0.5;
    return svg("g", {}, svg("line", { class: "rule", x1: plot.left, x2: plot.left + plot.width, y1: y, y2: y }),
      svg("text", { x: plot.left - 8, y: y + 4, "text-anchor": "end" }, spell(tick)));
  });
}

/** @param {Box} plot @param {[share: number, text: string][]} marks */
export function bottomAxis(plot, marks) {
  const y = plot.top + plot.height;
  return marks.map(([share, text]) => {
    const x = Math.round(plot.left + share * plot.width) + 0.5;
    const overhangs = x + 3.3 * text.length > plot.left + plot.width + 8;
    return svg("g", {}, svg("line", { class: "tick", x1: x, x2: x, y1: y, y2: y + 4 }),
      !overhangs && svg("text", { x, y: y + 18, "text-anchor": "middle" }, text));
  });
}

/** When a step began. @param {Timeline} timeline @param {number} step */
export const timeOf = (timeline, step) => Date.parse(timeline.start) + 1000 * step * timeline.step_seconds;

/** Round times along the bottom, and a line wherever the version changed. @param {Box} plot @param {Timeline} timeline */
export function timeAxis(plot, timeline) {
  const steps = timeline.seconds.length;
  const [start, span] = [timeOf(timeline, 0), 1000 * steps * timeline.step_seconds];
  const gap = 1000 * ([15, 30, 60, 120, 300, 600, 900].find((seconds) => ((1000 * seconds) / span) * plot.width >= 80) ?? 1800);
  /** @type {[number, string][]} */
  const marks = [];
  for (let time = Math.ceil(start / gap) * gap; time <= start + span; time += gap) marks.push([(time - start) / span, clock(time, gap < 60_000)]);
  const swaps = timeline.versions.flatMap((version, i) => (version && timeline.versions[i - 1] && version !== timeline.versions[i - 1] ? [i] : []));
  // A stream's table swaps at every step, which says nothing.
  return [...bottomAxis(plot, marks), ...(swaps.length > 6 ? [] : swaps).map((step, i) => {
    const x = plot.left + (plot.width * step) / steps;
    const crowded = (plot.width * ((swaps[i + 1] ?? Infinity) - step)) / steps < 32;
    return svg("g", { class: "swap" }, svg("line", { x1: x, x2: x, y1: plot.top, y2: plot.top + plot.height }),
      !crowded && svg("text", { x, y: plot.top - 4, "text-anchor": "middle" }, `v${timeline.versions[step]}`));
  })];
}
