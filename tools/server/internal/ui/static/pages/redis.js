import { get, pathOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { blocksAndRows, bytes, duration, entries, versionArg } from "../lib/format.js";
import { live } from "../lib/live.js";
import { button, card, code, empty, facts, notice, stat, swatch } from "../lib/parts.js";
import { barChart, legend } from "../lib/plots.js";
import { clean, jobs, warm } from "./jobs.js";
import { isOpen } from "./page.js";

/** @type {{name: string, style: Standing}[]} */
const standings = [{ name: "Served", style: "served" }, { name: "Staged", style: "staged" }, { name: "No longer served", style: "retired" }];

/** @param {import("./page.js").Page<Table>} page */
export function redis({ name, latest, signal }) {
  function warmButton() {
    return button("Warm…", () => {
      const table = latest();
      if (isOpen(table)) warm(name, versionArg(table));
    }, { class: "primary", disabled: !isOpen(latest()) });
  }
  return [
    live(signal, {
      every: 15,
      load: () => /** @type {Promise<RedisReport>} */ (get(pathOf(name, "redis"), signal)),
      render(report) {
        if (report.mapped) {
          return card({ title: "Redis", tools: warmButton() },
            empty("This table needs no Redis", "It is a directory, whose files are read in place. Warming reads them into the page cache."));
        }
        if (report.hidden) return card({ title: "Redis" }, empty("This token cannot look into Redis", "All the tables share it, so that needs a token for every table."));
        if (report.unused) {
          const table = latest();
          const hasDisk = isOpen(table) && Boolean(table.stats.cache_dir_bytes);
          return card({ title: "Redis", tools: hasDisk && warmButton() },
            empty("This server has no Redis", "Start it with ", code("--redis URL"), " to share blocks and rows among readers and across restarts."));
        }
        const note = report.exact ? "Every entry is counted." : `Estimated from a sample of ${entries(report.sampled)}.`;
        return [
          summary(report),
          report.policy === "noeviction" && report.limit_bytes > 0 && report.used_bytes > 0.9 * report.limit_bytes &&
            notice("warn", "Redis is nearly full, and evicts nothing", "Clean it, or set ", code("maxmemory-policy allkeys-lru"), "."),
          report.unnamed.entries > 0 && notice("warn", `${report.exact ? "" : "About "}${entries(report.unnamed.entries)} in Redis with no table's name`,
            "Readers of an older release wrote them, perhaps from this table. Cleaning leaves them: wait for their ttl, or delete the keys that match ", code("cistern:data/*"), "."),
          card({ title: "Time since each entry was last read", tools: [button("Clean…", () => clean(name, report)), warmButton()],
            note: [note, !report.complete && " A write that was staged long ago counts as no longer served.", " What readers hold in memory looks idle here.",
              report.no_row_sizes && [" Rows count as 0 bytes, since Redis refuses ", code("MEMORY USAGE"), "."]] },
          histogram(report)),
        ];
      },
    }),
    jobs(name, signal),
  ];
}

/** @param {RedisReport} report */
function summary(report) {
  const about = report.exact ? "" : "≈ ";
  return h("div", { class: "stats" },
    standings.map(({ name, style }) => stat([swatch(style), name], about + bytes(report[style].bytes), about + blocksAndRows(report[style]))),
    report.policy && stat("All of Redis", bytes(report.used_bytes), `${report.limit_bytes ? `of ${bytes(report.limit_bytes)}` : "no limit"}, ${report.policy}`));
}

/** @param {RedisReport} report */
function histogram({ idle, no_idle, sampled, exact, unnamed }) {
  if (sampled === 0 && unnamed.entries > 0) return empty("No entry is known to be this table's", "Those with no table's name may be.");
  if (sampled === 0) return empty(exact ? "Redis has none of this table's entries" : "The sample has none of this table's entries", "Reads put them there, and so does warming.");
  if (!idle) return empty("There is no histogram", `${no_idle}.`);
  return [
    barChart({
      label: "Bytes in Redis, by time since they were last read", edges: true,
      series: standings.map((standing) => ({ ...standing, values: idle.map((bucket) => bucket[standing.style].bytes) })),
      tick: (bar) => duration(idle[bar].from_seconds),
      describe: (bar) => [
        h("strong", {}, `Last read ${duration(idle[bar].from_seconds)} ${idle[bar + 1] ? `to ${duration(idle[bar + 1].from_seconds)}` : "or more"} ago`),
        facts(standings.map(({ name, style }) => [[swatch(style), name], `${bytes(idle[bar][style].bytes)}, ${blocksAndRows(idle[bar][style])}`])),
      ],
    }),
    legend(standings),
  ];
}
