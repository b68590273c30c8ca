import { chart, timeAxis, timeOf } from "../lib/chart.js";
import { h, svg } from "../lib/dom.js";
import { clip, clock, compact, exact, percent, sum } from "../lib/format.js";
import { card, facts, keyLink, shortKey, swatch } from "../lib/parts.js";
import { go, linkTo } from "../lib/route.js";

const shades = 9;
const letterWidth = 6.7;
const labelHeight = 22;

/** @param {OpenTable} table @param {Heat} heat */
export function heatMap(table, heat) {
  const { bins, reads } = heat;
  const rates = reads.map((step, i) => step.map((n) => n / Math.max(heat.seconds[i], 0.5)));
  const busy = rates.flat().filter(Boolean);
  const greatest = Math.max(...busy, 1 / heat.step_seconds);
  const least = Math.min(Math.max(Math.min(...busy), greatest / 1000), greatest / 10);
  /** @param {number} rate */
  const shadeOf = (rate) => Math.max(0, Math.min(Math.floor((shades * Math.log(rate / least)) / Math.log(greatest / least)), shades - 1));
  // The partition key places a row, and the rest would crowd the axis.
  const labels = bins.map(({ key, partition }) => key && (heat.hashed ? `#${partition} ` : "") + key.slice(0, table.partition_key.length).join(", "));
  const longest = Math.max(6, ...labels.map((label) => label?.length ?? 0));

  const map = chart({
    label: "Reads over the key range and time", height: 322, columns: reads.length, rows: bins.length,
    margin: (width) => Math.min(14 + letterWidth * longest, 0.3 * width, 190),
    draw(plot) {
      const [width, height] = [plot.width / reads.length, plot.height / bins.length];
      const paths = Array.from({ length: shades }, () => "");
      rates.forEach((step, column) => step.forEach((rate, row) => {
        if (rate) paths[shadeOf(rate)] += `M${plot.left + column * width} ${plot.top + row * height}h${width}v${height}h${-width}z`;
      }));
      let lastY = -Infinity;
      const keys = labels.map((label, row) => {
        const y = plot.top + (row + 0.5) * height;
        if (label === undefined || y - lastY < labelHeight) return undefined;
        lastY = y;
        return svg("g", {}, svg("line", { class: "tick", x1: plot.left - 4, x2: plot.left, y1: y, y2: y }),
          svg("text", { class: "key", x: plot.left - 8, y: y + 4, "text-anchor": "end" }, clip(label, Math.floor((plot.left - 10) / letterWidth), labels)));
      });
      const unrecorded = width * heat.seconds.findIndex(Boolean);
      return [svg("rect", { class: "ground", x: plot.left, y: plot.top, width: plot.width, height: plot.height }),
        unrecorded > 150 && svg("text", { x: plot.left + unrecorded / 2, y: plot.top + plot.height / 2, "text-anchor": "middle" }, "before the server started"),
        paths.map((d, shade) => svg("path", { class: `heat shade-${shade}`, d })), keys, timeAxis(plot, heat)];
    },
    describe(step, row) {
      const { key, partition } = bins[row];
      return [h("strong", {}, clock(timeOf(heat, step))), facts([
        ["Reads", `${exact(reads[step][row])} (${compact(rates[step][row])}/s)`],
        key && ["Near", shortKey(key, bins.map((bin) => bin.key))],
        key && ["Partition", partition],
      ])];
    },
    choose: (_, row) => bins[row].key && go(linkTo(table.name, "lookup", { key: bins[row].key })),
  });

  const order = heat.hashed ? "by hashed partition, then" : "in order of";
  const scale = h("div", { class: "legend ramp" }, compact(least),
    h("span", {}, Array.from({ length: shades }, (_, shade) => swatch(`shade-${shade}`))), `${compact(greatest)} reads/s`);
  return card({ title: "Where reads fall", note: `Keys run down, ${order} ${table.key.join(", ")}. Layers follow one another, oldest first. Each band has about as many rows.`, tools: scale },
    h("div", { class: "beside" }, map, hottest(table.name, heat)));
}

/** @param {string} name @param {Heat} heat */
function hottest(name, { bins, reads }) {
  const ranges = bins.map(({ key }, row) => ({ key, total: sum(reads.map((step) => step[row])) })).filter(({ total }) => total > 0);
  const all = sum(ranges.map(({ total }) => total));
  return h("div", { class: "hottest" }, h("h3", {}, "Hottest ranges"), h("p", { class: "note" }, "A key in each, and its share of reads."),
    h("ol", {}, ranges.toSorted((a, b) => b.total - a.total).slice(0, 6).map(({ key, total }) =>
      h("li", {}, keyLink(name, key, { among: bins.map((bin) => bin.key) }), h("span", {}, percent(total / all)), h("progress", { value: total, max: all, "aria-hidden": "true" })))));
}
