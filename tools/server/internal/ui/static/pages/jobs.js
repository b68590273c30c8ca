// Warming and cleaning: their confirmations, and their progress.
import { get, pathOf, post } from "../lib/api.js";
import { confirmAction, toast } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { blocksAndRows, bytes, count, duration, entries, exact, percent, sum, versionName } from "../lib/format.js";
import { live, reloadAll } from "../lib/live.js";
import { badge, button, card, choice, empty, select, when } from "../lib/parts.js";
import { go, linkTo } from "../lib/route.js";

/** @param {string} name @param {string} version a number or a staged write's id */
export function warm(name, version) {
  const indexes = h("input", { type: "checkbox", name: "indexes" });
  confirmAction({
    title: `Warm ${versionName(version)} of ${name}?`, verb: "Warm",
    body: [
      h("p", {}, "The server will read all of it from the store, and put whatever is missing into Redis and its cache directory or, for a directory, the page cache. ",
        "That may push out other entries. The table does not change."),
      choice(indexes, "Only the indexes and filters", "They are small, and with them a key costs at most one request."),
    ],
    async run(signal) {
      await post(pathOf(name, "warm"), { version, indexes: indexes.checked }, signal);
      go(linkTo(name, "redis"));
    },
  });
}

/** @param {string} name @param {RedisReport} report */
export function clean(name, report) {
  /** @param {Amount[]} amounts */
  const about = (amounts) => `${report.exact ? "" : "about "}${bytes(sum(amounts.map((amount) => amount.bytes)))}`;
  /** @param {Holding} holding */
  const whole = ({ served, staged, retired }) => [served, staged, retired];
  const [retired, idle, all] = ["retired", "idle", "all"].map((value) => h("input", { type: "radio", name: "scope", value, checked: value === "retired" }));
  const kept = sum(whole(report).map((amount) => amount.bytes)) - sum(whole(report.removable).map((amount) => amount.bytes));
  const buckets = report.idle ?? [];
  const limit = select(buckets.slice(1).map(({ from_seconds }, i) =>
    [String(from_seconds), `${duration(from_seconds)} (${about(buckets.slice(i + 1).flatMap((bucket) => whole(bucket.removable)))})`]), "3600",
  { "aria-label": "Idle for at least", onchange: () => (idle.checked = true) });
  idle.disabled = !report.idle;
  confirmAction({
    title: `Remove entries of ${name} from Redis?`, verb: "Remove", danger: true,
    body: [
      h("p", {}, "Every reader that shares this Redis will fetch them from the store again when it needs them. No row is lost, and no other table's keys are touched."),
      choice(retired, `Those of versions no longer served (${about([report.removable.retired])})`, "The current version and staged writes stay warm."),
      choice(idle, "Those that have not been read for", report.idle ? limit : report.no_idle),
      choice(all, `All of them (${about(whole(report.removable))})`, "The store takes every miss until Redis fills again."),
      kept > 0 && h("p", { class: "note" }, `Another ${bytes(kept)} will stay, which this server serves under another name.`),
    ],
    async run(signal) {
      await post(pathOf(name, "evict"), idle.checked ? { scope: "idle", idle_seconds: Number(limit.value) } : { scope: all.checked ? "all" : "retired" }, signal);
    },
  });
}

/** @param {string} name @param {AbortSignal} signal */
export function jobs(name, signal) {
  let running = "";
  return card({ title: "Jobs", note: "This server's latest. One runs at a time." }, live(signal, {
    every: () => (running ? 0.5 : 3),
    async load() {
      const { jobs } = /** @type {{jobs: Job[]}} */ (await get(pathOf(name, "jobs"), signal));
      const [was, now] = [running, jobs[0]?.state === "running" ? jobs[0].id : ""];
      running = now;
      if (was && was !== now) reloadAll();
      return jobs;
    },
    render: (jobs) => (jobs.length ? h("ul", { class: "jobs" }, jobs.map((job) => item(name, job))) : empty("No jobs yet", "Warming and cleaning show their progress here.")),
  }));
}

/** @param {string} name @param {Job} job */
function item(name, job) {
  const tone = /** @type {const} */ ({ running: "info", done: "good", failed: "bad", cancelled: "warn" })[job.state];
  const isRunning = job.state === "running";
  return h("li", { "data-job": job.kind, "data-state": job.state },
    h("div", { class: "toolbar" }, h("span", {}, badge(job.state, tone), " ", h("strong", {}, titleOf(job))),
      isRunning ? button("Cancel…", () => cancel(name, job)) : h("span", { class: "note" }, when(job.started), `, took ${job.seconds < 1 ? "under 1 s" : duration(job.seconds)}`)),
    isRunning && h("progress", { "aria-label": titleOf(job), value: job.total > 0 && job.done, max: job.total || 1 }),
    h("p", { class: "note" }, job.error ?? progressOf(job)));
}

/** @param {Job} job */
function titleOf({ kind, options }) {
  if (kind === "warm") return `Warm ${options.indexes ? "the indexes of " : ""}${versionName(options.version)}`;
  return { all: "Remove all entries", retired: "Remove entries no longer served", idle: `Remove entries idle for ${duration(options.idle_seconds ?? 0)}` }[options.scope];
}

/** @param {Job} job */
function progressOf(job) {
  const { done, total, seconds } = job;
  const left = job.state === "running" && done > 0 && total > 0 ? `, about ${duration(Math.ceil((seconds * (total - done)) / done))} left` : "";
  if (job.kind === "evict") {
    const removed = job.result?.entries ? `Removed ${bytes(job.result.bytes)}: ${blocksAndRows(job.result)}` : "Removed 0 entries";
    return `${removed}; looked at ${exact(done)} of ${count(total, "key")}${left}.` +
      (job.result?.kept ? ` Left ${entries(job.result.kept)} that another name serves.` : "") +
      (job.result?.unnamed ? ` Left ${entries(job.result.unnamed)} with no table's name.` : "");
  }
  const { result } = job;
  if (!result) return total && done ? `${percent(done / total)}: ${bytes(done)} of ${bytes(total)}${left}.` : done ? `${bytes(done)} so far.` : "Reading.";
  if (result.into === "nowhere") return "Stored nothing: the write began before the table existed. Warm it once it is published.";
  if (result.into === "cache directory") return `Loaded ${bytes(result.fetched_bytes)} into the cache directory, which had ${bytes(result.present_bytes)} already.`;
  if (result.into !== "redis") return "Read into the page cache.";
  return `Stored ${count(result.stored, "block")}, ${bytes(result.fetched_bytes)}; ${bytes(result.present_bytes)} was there already.` +
    (result.skipped ? ` Left out ${count(result.skipped, "block")} of over 1 MiB.` : "");
}

/** @param {string} name @param {Job} job */
function cancel(name, job) {
  confirmAction({
    title: "Stop this job?", verb: "Stop it",
    body: h("p", {}, `${titleOf(job)}: what it has done so far stays done.`),
    async run(signal) {
      const { state } = /** @type {Job} */ (await post(pathOf(name, `jobs/${job.id}/cancel`), {}, signal));
      if (state === "done") toast("The job had already finished.");
    },
  });
}
