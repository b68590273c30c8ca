// Lines over time, and stacked bars.
import { bottomAxis, chart, linearScale, timeAxis, timeOf, valueAxis, yOf } from "./chart.js";
import { h, svg } from "./dom.js";
import { bytes, clock, sum } from "./format.js";
import { facts, swatch } from "./parts.js";

/** @typedef {{name: string, style: string, values: number[]}} Series a value of NaN is a gap */

/** @param {{name: string, style: string}[]} series */
export const legend = (series) => h("div", { class: "legend" }, series.map(({ name, style }) => h("span", {}, swatch(style), name)));

/**
 * @param {object} spec
 * @param {string} spec.label
 * @param {Timeline} spec.timeline
 * @param {Series[]} spec.series
 * @param {import("./chart.js").Scale} spec.scale
 * @param {(value: number) => string} spec.spell
 */
export function lineChart({ label, timeline, series, scale, spell }) {
  const columns = timeline.seconds.length;
  return chart({
    label, columns, height: 190,
    draw: (plot) => [valueAxis(plot, scale, spell), timeAxis(plot, timeline), series.map(({ style, values }) => {
      const points = values.map((value, i) => {
        if (Number.isNaN(value)) return "";
        const at = `${(plot.left + (plot.width * (i + 0.5)) / columns).toFixed(1)} ${yOf(plot, scale, value).toFixed(1)}`;
        return Number.isNaN(values[i - 1] ?? NaN) ? `M${at}h.01` : `L${at}`; // a lone point shows as a dot
      });
      return svg("path", { class: `line ${style}`, d: points.join("") });
    })],
    describe: (step) => [
      h("strong", {}, clock(timeOf(timeline, step))),
      facts(series.map(({ name, style, values }) => [[swatch(style), name], Number.isNaN(values[step]) ? "–" : spell(values[step])])),
    ],
  });
}

/**
 * Bars of bytes.
 * @param {object} spec
 * @param {string} spec.label
 * @param {Series[]} spec.series from the bottom up
 * @param {(bar: number) => string} spec.tick
 * @param {boolean} [spec.edges] whether a tick names where its bar begins, and not the bar
 * @param {(bar: number) => import("./dom.js").Child} spec.describe
 */
export function barChart({ label, series, tick, edges, describe }) {
  const totals = series[0].values.map((_, bar) => sum(series.map(({ values }) => values[bar])));
  const [columns, scale] = [totals.length, linearScale(Math.max(...totals), 1024)];
  return chart({
    label, columns, describe, height: 240, margin: () => 66,
    draw(plot) {
      const pitch = plot.width / columns;
      const width = Math.min(pitch > 4 ? pitch * 0.8 : pitch, 96);
      const stride = (edges ? [1, 2, 3, 4] : [1, 2, 5, 10, 20]).find((n) => n * pitch >= 7 * tick(columns - 1).length + 18) ?? 50;
      const bars = totals.flatMap((_, bar) => {
        let below = 0;
        return series.filter(({ values }) => values[bar] > 0).map(({ style, values }) => {
          const [bottom, top] = [yOf(plot, scale, below), yOf(plot, scale, (below += values[bar]))];
          const height = Math.max(bottom - top, 1);
          return svg("rect", { class: `bar ${style}`, x: plot.left + (bar + 0.5) * pitch - width / 2, y: bottom - height, width, height });
        });
      });
      const ticked = [...totals.keys()].filter((bar) => bar % stride === 0);
      return [valueAxis(plot, scale, bytes), bars, bottomAxis(plot, ticked.map((bar) => [(bar + (edges ? 0 : 0.5)) / columns, tick(bar)]))];
    },
  });
}
