// A part of the page that loads itself, and keeps up with the server.
import { ApiError } from "./api.js";
import { fill, h } from "./dom.js";
import { button, loading, messageOf, notice } from "./parts.js";

const changes = new EventTarget();

/** Has every live part load again now. */
export const reloadAll = () => changes.dispatchEvent(new Event("change"));
/** Has the parts that show the served version load again now. */
export const servedVersionChanged = () => changes.dispatchEvent(new Event("version"));

/** Milliseconds for which a reply may be awaited before what is shown stops passing for live. */
export const patience = 4000;

document.addEventListener("visibilitychange", () => document.hidden || reloadAll());

/**
 * Runs a step now, after each reloadAll, and while the page is visible every so many seconds, until signal ends.
 * Steps never overlap.
 * @param {AbortSignal} signal
 * @param {() => Promise<number | undefined>} step returns the seconds until the next, if there is to be one
 * @param {string[]} [events] those that bring on a step
 */
export async function repeat(signal, step, events = ["change"]) {
  let due = true;
  let wake = () => {};
  for (const event of events) changes.addEventListener(event, () => ((due = true), wake()), { signal });
  signal.addEventListener("abort", () => wake());
  while (!signal.aborted) {
    due = false;
    const seconds = await step();
    if (due || signal.aborted) continue;
    let timer;
    await new Promise((resolve) => {
      wake = () => resolve(undefined);
      if (seconds) timer = setTimeout(() => document.hidden || wake(), 1000 * seconds);
    });
    clearTimeout(timer);
  }
}

/**
 * @template T
 * @param {AbortSignal} signal
 * @param {object} part
 * @param {() => Promise<T>} part.load
 * @param {(data: T) => import("./dom.js").Child} part.render
 * @param {number | ((data: T) => number)} [part.every] seconds; with none it loads once, unless asked to try again
 * @param {boolean} [part.follows] it loads again when the served version changes, and when everything is reloaded
 */
export function live(signal, { load, render, every, follows }) {
  const problem = h("div", { class: "problem" });
  const content = h("div", { class: "stack" }, loading());
  let loaded = false;
  if (follows) changes.addEventListener("version", () => content.classList.toggle("outdated", loaded), { signal });
  repeat(signal, async () => {
    if (loaded && !every && !follows) return undefined;
    const slow = setTimeout(() => content.classList.toggle("outdated", loaded), patience);
    try {
      const data = await load();
      problem.replaceChildren();
      // Redrawing would lose a selection, an open list, or a click that has begun.
      const paused = content.classList.toggle("paused", loaded && hasSelection(content));
      const postponed = paused || (loaded && content.matches(":active, :has(:is(select:open))"));
      content.classList.toggle("outdated", postponed && !every);
      if (!signal.aborted && !postponed) fill(content, render(data));
      loaded = true;
      if (postponed && !every) return 1;
      return typeof every === "function" ? every(data) : every;
    } catch (error) {
      if (signal.aborted) return undefined;
      if (!(error instanceof ApiError)) reportError(error);
      if (loaded) content.classList.add("outdated");
      else content.replaceChildren();
      // The page's own banner tells of a server that is down.
      const isNews = !(loaded && error instanceof ApiError && error.code === "unreachable");
      fill(problem, isNews && notice("bad", loaded ? "This is out of date" : "This cannot be shown", messageOf(error), " ",
        button("Try again", reloadAll, { class: "link" })));
      return every && 5;
    } finally {
      clearTimeout(slow);
    }
  }, follows ? ["change", "version"] : ["change"]);
  return h("div", { class: "stack" }, problem, content);
}

/** @param {Element} element */
function hasSelection(element) {
  const selection = getSelection();
  return selection !== null && !selection.isCollapsed && element.contains(selection.anchorNode);
}
