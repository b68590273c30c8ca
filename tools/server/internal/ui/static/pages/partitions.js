import { get, pathOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, exact, percent, shortId, sum, versionName } from "../lib/format.js";
import { live } from "../lib/live.js";
import { card, code, facts, grid, keyLink, notice, select, shortKey, stat } from "../lib/parts.js";
import { barChart } from "../lib/plots.js";
import { go, linkTo } from "../lib/route.js";

/** @param {import("./page.js").Page} page */
export function partitions({ name, latest, query, signal }) {
  const asked = query.get("layer") ?? undefined;
  // A compaction or a rebuild may take the layer away.
  const kept = () => latest().layers.find((layer) => layer.write_id === asked)?.write_id;
  return live(signal, {
    follows: true,
    load: () => /** @type {Promise<Partitions>} */ (get(pathOf(name, "partitions", { layer: kept() }), signal)),
    render(report) {
      const { layer, layers, largest, median_bytes: median } = report;
      const layered = layers.length > 1;
      const picker = layered && select(
        layers.map((each) => [each.write_id, `Layer ${shortId(each.write_id)}, ${bytes(each.bytes)}`]), layer.write_id,
        { id: "layer", "aria-label": "Layer", onchange: () => picker && go(linkTo(name, "partitions", { layer: picker.value })) });
      const [top] = report.largest_of_all;
      return [
        asked && asked !== layer.write_id && notice("info", `The served version has no layer ${shortId(asked)}`, "This is its largest layer."),
        h("div", { class: "stats" },
          stat("Partitions", exact(layer.partitions), `by ${layer.partitioner} of ${latest().partition_key.join(", ")}`),
          stat("Median", bytes(median), `of ${bytes(layer.bytes)} in the layer`),
          stat("Largest", bytes(top.bytes), top.bytes > largest[0].bytes
            ? `in layer ${shortId(top.layer)}; ${bytes(largest[0].bytes)} in this one`
            : median > 0 && `${(top.bytes / median).toFixed(1)} times the median`),
          stat("Empty", exact(report.empty), `${count(layer.files, "file")} in the rest`)),
        card({ title: "Partition sizes", tools: picker,
          note: report.per_bar > 1 ? `Each bar is the largest of ${report.per_bar} neighbouring partitions.` : "By partition number." }, sizes(report)),
        card({ title: "Largest partitions", note: `Of ${layered ? `all ${layers.length} layers of ` : ""}${versionName(report.version)}.` }, ranking(name, report)),
      ];
    },
  });
}

/** @param {string} name @param {Partitions} report */
function ranking(name, { layers, largest_of_all: largest }) {
  const total = sum(layers.map((layer) => layer.bytes)) || 1;
  const among = largest.flatMap((p) => [p.first_key, p.last_key]);
  return grid(["Partition", "#Size", "#Share", "#Rows", "#Files", "First key", "Last key"], largest.map((p) => [
    [p.partition, layers.length > 1 && h("span", { class: "note" }, " of ", code(shortId(p.layer)))],
    bytes(p.bytes), percent(p.bytes / total), exact(p.rows), exact(p.files), keyLink(name, p.first_key, { among }), keyLink(name, p.last_key, { among }),
  ]));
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
        p.first_key && ["From", shortKey(p.first_key, [p.last_key])], p.last_key && ["To", shortKey(p.last_key, [p.first_key])],
      ])];
    },
  });
}
