import { get, pathOf } from "../lib/api.js";
import { linearScale, logScale } from "../lib/chart.js";
import { h } from "../lib/dom.js";
import { bytes, compact, count, latency, percent, sum, tierNames } from "../lib/format.js";
import { live } from "../lib/live.js";
import { card, empty, notice, stat, swatch } from "../lib/parts.js";
import { legend, lineChart } from "../lib/plots.js";
import { linkTo } from "../lib/route.js";
import { heatMap } from "./heat.js";

const windows = { "2m": "2 minutes", "10m": "10 minutes", "1h": "1 hour" };

/** @param {import("./page.js").Page} page */
export function traffic({ name, latest, query, signal }) {
  const window = query.get("window") ?? "2m";
  return [
    h("div", { class: "toolbar" }, h("p", { class: "note" }, "Reads of this table through this server."),
      h("nav", { class: "segments", "aria-label": "Time window" }, Object.entries(windows).map(([value, text]) =>
        h("a", { href: linkTo(name, "traffic", { window: value }), "aria-current": value === window && "true" }, text)))),
    live(signal, {
      every: 2,
      load: () => /** @type {Promise<[Tiers, Heat]>} */ (Promise.all(["tiers", "heat"].map((route) => get(pathOf(name, route, { window }), signal)))),
      render([report, heat]) {
        const tiers = report.tiers.filter(({ total }) => work(total) + total.errors > 0);
        if (tiers.length === 0 && !heat.reads.flat().some(Boolean)) {
          return card({ title: "Traffic" }, empty("No reads in this window", "They show here within seconds. ",
            h("a", { href: linkTo(name, "lookup") }, "Look up a key"), " to see one."));
        }
        return [
          h("div", { class: "stats" }, tiers.map((tier) => summary(tier, sum(report.seconds)))),
          tiers.map(({ tier, total }) => total.errors > 0 &&
            notice("warn", `${tierNames[tier]}: ${count(total.errors, "error")} in this window`, latest().stats.tiers[tier].last_error)),
          heatMap(latest(), heat),
          h("div", { class: "columns thirds" }, hitRates(report, tiers), latencies(report, tiers), rates(report, tiers)),
        ];
      },
    }),
  ];
}

/** What a tier was asked for: the store has no hits or misses. @param {Measure} m */
const work = (m) => m.hits + m.misses || m.requests;

/** @param {Measure} m */
const hitRate = (m) => m.hits / (m.hits + m.misses);

/** @param {Tier} tier @param {number} seconds */
function summary({ tier, total }, seconds) {
  const perSecond = compact(work(total) / seconds);
  const times = total.p50 ? `p50 ${latency(total.p50)} · p99 ${latency(total.p99)}` : "no latency measured";
  const label = [swatch(tier), tierNames[tier]];
  /** @param {string} figure @param {string} unit */
  const value = (figure, unit) => [figure, h("small", {}, ` ${unit}`)];
  if (tier === "mmap") return stat(label, value(perSecond, "reads/s"), times, "read in place, so all are hits");
  return tier === "store" || total.hits + total.misses === 0
    ? stat(label, value(perSecond, "requests/s"), times, `${bytes(Math.round(total.bytes / seconds))}/s`)
    : stat(label, value(percent(hitRate(total)), "hits"), times, `${perSecond} ${tier === "memory" ? "reads" : "blocks"}/s`);
}

/** @param {Tier[]} tiers @param {(m: Measure, step: number) => number} value */
const seriesOf = (tiers, value) => tiers.map(({ tier, steps }) => ({ name: tierNames[tier], style: tier, values: steps.map(value) }));

/** @param {Tiers} timeline @param {Tier[]} tiers */
function hitRates(timeline, tiers) {
  const series = seriesOf(tiers.filter(({ tier }) => tier !== "store"), hitRate);
  return card({ title: "Hit rate", note: "Of what reached each tier." },
    lineChart({ label: "Hit rate of each tier", timeline, series, scale: linearScale(1), spell: percent }), legend(series));
}

/** @param {Tiers} timeline @param {Tier[]} tiers */
function latencies(timeline, tiers) {
  const medians = seriesOf(tiers, (m) => m.p50 || NaN);
  const tails = seriesOf(tiers, (m) => m.p99 || NaN);
  const series = medians.flatMap((median, i) =>
    [{ ...median, name: `${median.name} p50` }, { ...tails[i], name: `${median.name} p99`, style: `${median.style} tail` }]);
  const values = series.flatMap(({ values }) => values).filter(Boolean);
  return card({ title: "Latency", note: "Median, and 99th percentile dotted." }, values.length === 0 ? empty("Nothing was timed")
    : [lineChart({ label: "Latency of each tier", timeline, series, scale: logScale(values), spell: latency }), legend(medians)]);
}

/** @param {Tiers} timeline @param {Tier[]} tiers */
function rates(timeline, tiers) {
  // Too short a part of a step would make a spike of one read.
  const series = seriesOf(tiers, (m, step) => (timeline.seconds[step] > 0.25 ? work(m) / timeline.seconds[step] : NaN));
  const scale = linearScale(Math.max(0, ...series.flatMap(({ values }) => values).filter(Boolean)));
  return card({ title: "Load", note: "What each tier is asked for." },
    lineChart({ label: "Load on each tier", timeline, series, scale, spell: (n) => `${compact(n)}/s` }), legend(series));
}
