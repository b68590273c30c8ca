import { get, pathOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, exact, percent, shortId } from "../lib/format.js";
import { live } from "../lib/live.js";
import { card, facts, grid, keyLink, select, shortKey, stat } from "../lib/parts.js";
import { barChart } from "../lib/plots.js";
import { go, linkTo } from "../lib/route.js";

/** @param {import("./page.js").Page} page */
export function partitions({ name, table, query, signal }) {
  return live(signal, {
    load: () => /** @type {Promise<Partitions>} */ (get(pathOf(name, "partitions", { layer: query.get("layer") ?? undefined }), signal)),
    render(report) {
      const { layer, largest, median_bytes: median } = report;
      const picker = table.layers.length > 1 && select(
        table.layers.toReversed().map((each) => [each.write_id, `Layer ${shortId(each.write_id)}, ${bytes(each.bytes)}`]), layer.write_id,
        { id: "layer", "aria-label": "Layer", onchange: () => picker && go(linkTo(name, "partitions", { layer: picker.value })) });
      return [
        h("div", { class: "stats" },
          stat("Partitions", exact(layer.partitions), `by ${layer.partitioner} of ${table.partition_key.join(", ")}`),
          stat("Median", bytes(median), `of ${bytes(layer.bytes)} in the layer`),
          stat("Largest", bytes(largest[0].bytes), median > 0 && `${(largest[0].bytes / median).toFixed(1)} times the median`),
          stat("Empty", exact(report.empty), `${count(layer.files, "file")} in the rest`)),
        card({ title: "Partition sizes", tools: picker,
          note: report.per_bar > 1 ? `Each bar is the largest of ${report.per_bar} neighbouring partitions.` : "By partition number." }, sizes(report)),
        card({ title: "Largest partitions" }, grid(["Partition", "#Size", "#Share", "#Rows", "#Files", "First key", "Last key"], largest.map((p) =>
          [p.partition, bytes(p.bytes), percent(p.bytes / (layer.bytes || 1)), exact(p.rows), exact(p.files), keyLink(name, p.first_key), keyLink(name, p.last_key)]))),
      ];
    },
  });
}

/** @param {Partitions} report */
function sizes({ bars, per_bar }) {
  return barChart({
    label: "Size of each partition",
    series: [{ name: "Size", style: "served", values: bars.map((bar) => bar.bytes) }],
    tick: (bar) => exact(bar * per_bar),
    describe(bar) {
      const p = bars[bar];
      return [h("strong", {}, `Partition ${p.partition}`), facts([
        ["Size", bytes(p.bytes)], ["Rows", exact(p.rows)], p.dead > 0 && ["Dead keys", exact(p.dead)],
        p.first_key && ["From", shortKey(p.first_key)], p.last_key && ["To", shortKey(p.last_key)],
      ])];
    },
  });
}
