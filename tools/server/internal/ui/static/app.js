// The frame of the page: which table and tab it shows, and whether the server can be reached.
import { ApiError, get, pathOf } from "./lib/api.js";
import { toasts } from "./lib/dialog.js";
import { fill, h } from "./lib/dom.js";
import { clock, duration, versionArg, versionName } from "./lib/format.js";
import { patience, reloadAll, repeat, servedVersionChanged } from "./lib/live.js";
import { badge, button, card, empty, loading, messageOf, notice, restraintBadges, select, stateBadge } from "./lib/parts.js";
import { currentRoute, go, linkTo } from "./lib/route.js";
import { editTokens, showShortcuts, toggleTheme } from "./lib/settings.js";
import { listenForShortcuts } from "./lib/shortcuts.js";
import { history } from "./pages/history.js";
import { home } from "./pages/home.js";
import { lookup } from "./pages/lookup.js";
import { overview } from "./pages/overview.js";
import { isOpen } from "./pages/page.js";
import { partitions } from "./pages/partitions.js";
import { redis } from "./pages/redis.js";
import { traffic } from "./pages/traffic.js";

/** @typedef {import("./lib/dom.js").Child} Child */
/** @typedef {import("./pages/page.js").Page<Table>} AnyPage */

/** @param {(page: import("./pages/page.js").Page) => Child} draw @returns {(page: AnyPage) => Child} */
const onceOpen = (draw) => (page) => isOpen(page.table)
  ? draw(/** @type {import("./pages/page.js").Page} */ (page))
  : empty("The table is not open", "The server keeps trying. Its ", h("a", { href: linkTo(page.name, "history") }, "history"),
    " may have a write to publish, or a version to go back to.");

const tabs = [
  { id: "overview", title: "Overview", draw: onceOpen(overview) },
  { id: "traffic", title: "Traffic", draw: onceOpen(traffic) },
  { id: "history", title: "History", draw: history },
  { id: "partitions", title: "Partitions", draw: onceOpen(partitions) },
  { id: "lookup", title: "Look up", draw: onceOpen(lookup) },
  { id: "redis", title: "Redis", draw: redis },
];

const switcher = h("div", { class: "switcher" });
const status = h("div", { class: "chips status" });
const tabBar = h("nav", { class: "tabs", "aria-label": "Pages of the table" });
const heading = h("h1", { class: "unseen" });
const banner = h("div", { class: "problem" });
const content = h("div", { class: "stack" });
const main = h("main", { class: "stack", tabindex: -1 }, heading, banner, content);

document.body.append(
  button("Skip to the content", () => main.focus(), { class: "skip" }),
  h("header", { class: "top" },
    h("div", { class: "bar" },
      h("a", { class: "brand", href: "#/", "aria-label": "Cistern: all tables" }, h("img", { src: "ui/icon.svg", alt: "", width: 26, height: 26 }), h("span", {}, "Cistern")),
      switcher, status,
      h("div", { class: "tools" },
        button("Tokens", () => editTokens(show), { class: "quiet" }),
        button("Theme", toggleTheme, { class: "quiet", "aria-label": "Switch between light and dark" }),
        button("?", showShortcuts, { class: "quiet", "aria-label": "Keyboard shortcuts" }))),
    tabBar),
  main, toasts);

/** @type {string[]} */
let tableNames = [];
let leave = new AbortController();
/** The id of the control to give the keyboard to, once the page has it. */
let wantedFocus = "";

function show() {
  leave.abort();
  leave = new AbortController();
  const { signal } = leave;
  const { table: name, tab: tabId, query } = currentRoute();
  const tab = tabs.find(({ id }) => id === tabId) ?? tabs[0];
  if (content.contains(document.activeElement)) wantedFocus ||= document.activeElement?.id ?? "";
  document.title = heading.textContent = name ? `${name} · ${tab.title} · Cistern` : "Cistern";
  fill(tabBar, name && tabs.map(({ id, title }) => h("a", { href: linkTo(name, id), "aria-current": id === tab.id && "page" }, title)));
  tabBar.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (content.contains(document.activeElement)) main.focus({ preventScroll: true });
  fill(content, loading());
  scrollTo(0, 0);

  /** @type {Table | undefined} */
  let latest;
  let [drawn, answered, shownBanner] = [false, 0, ""];
  /** A banner that is drawn again is announced again. @param {HTMLElement} [next] */
  function setBanner(next) {
    if (shownBanner !== (next?.textContent ?? "") || !next) fill(banner, next);
    shownBanner = next?.textContent ?? "";
  }
  /** @param {string} title @param {string} reason */
  function showUnreachable(title, reason) {
    fill(status);
    main.classList.add("unreachable");
    if (!drawn) fill(content);
    setBanner(notice("bad", title, reason, answered > 0 && ` What is shown is from ${clock(answered)}.`, " This page keeps trying."));
  }
  repeat(signal, async () => {
    const silence = setTimeout(() => signal.aborted || showUnreachable("The server is not answering", "A request has had no reply."), patience);
    try {
      const [{ tables }, table] = await Promise.all([
        /** @type {Promise<{tables: Listed[]}>} */ (get("tables", signal)),
        name ? /** @type {Promise<Table>} */ (get(pathOf(name), signal)) : undefined,
      ]);
      if (signal.aborted) return undefined;
      const recovered = main.classList.contains("unreachable");
      main.classList.remove("unreachable");
      if (table && latest && shapeOf(table) !== shapeOf(latest)) return void show();
      const moved = table && latest && isOpen(table) && isOpen(latest) && table.write_id !== latest.write_id;
      [latest, answered] = [table, Date.now()];
      showTables(tables.map((each) => each.name), name);
      showStatus(table);
      setBanner(table && problemOf(table));
      if (!drawn) fill(content, table ? tab.draw({ name, table, latest: () => latest ?? table, query, signal }) : home(signal));
      else if (recovered) reloadAll();
      else if (moved) servedVersionChanged();
      drawn = true;
    } catch (error) {
      if (signal.aborted) return undefined;
      if (!(error instanceof ApiError)) throw error;
      if (error.code === "unauthorized" || error.code === "no_table") return void refuse(error);
      showUnreachable(error.code === "unreachable" ? "The server cannot be reached" : "The server refuses", messageOf(error));
    } finally {
      clearTimeout(silence);
    }
    return 2;
  });
}

/** What a page is drawn for, and cannot follow. @param {Table} table */
const shapeOf = (table) => isOpen(table) && JSON.stringify(table.key.map((name) => table.columns.find((column) => column.name === name)));

/** @param {ApiError} error */
function refuse(error) {
  leave.abort();
  main.classList.remove("unreachable");
  for (const part of [status, banner, tabBar]) fill(part);
  if (error.code === "unauthorized") {
    for (const part of [switcher, toasts]) fill(part);
    tableNames = [];
    document.title = heading.textContent = "Cistern";
  }
  fill(content, error.code === "unauthorized"
    ? card({ title: "This server needs a token" }, empty("The token is missing or wrong", "Any that reads a table will do."),
      h("div", { class: "centre" }, button("Enter a token", () => editTokens(show), { class: "primary" })))
    : empty("There is no such table", `${error.message}. `, h("a", { href: "#/" }, "See all tables")));
}

/** @param {string[]} names @param {string} chosen */
function showTables(names, chosen) {
  if (String(names) !== String(tableNames) || !switcher.firstChild) {
    const picker = select([["", "All tables"], ...names.map((name) => /** @type {[string, string]} */ ([name, name]))], chosen,
      { id: "table", "aria-label": "Table", onchange: () => openTable(picker.value) });
    fill(switcher, picker);
  }
  tableNames = names;
  const picker = /** @type {HTMLSelectElement} */ (switcher.firstChild);
  if (picker.value !== chosen) picker.value = chosen;
}

/** @param {string} name */
const openTable = (name) => go(name ? linkTo(name, currentRoute().tab) : "#/");

/** @param {Table} [table] */
function showStatus(table) {
  fill(status, table && [stateBadge(table),
    isOpen(table) && [badge(versionName(versionArg(table))), ...restraintBadges(table)]]);
}

/** @param {Table} table */
function problemOf({ state, problem, read_problem, staleness_seconds }) {
  if (state === "broken") return notice("bad", "This table cannot be opened", problem?.error);
  if (read_problem) return notice("bad", "Reads have failed in the last 30 seconds", read_problem.error);
  if (state !== "stale") return undefined;
  return notice("warn", `This version may be out of date, ${staleness_seconds < 60 ? "by under a minute" : `by up to ${duration(staleness_seconds)}`}`, problem?.error);
}

new MutationObserver(() => {
  const wanted = wantedFocus && document.getElementById(wantedFocus);
  if (!wanted) return;
  wantedFocus = "";
  wanted.focus();
}).observe(content, { childList: true, subtree: true });

/** @param {string} table */
function focusKey(table) {
  const input = document.getElementById("key-0");
  if (input instanceof HTMLInputElement || input instanceof HTMLTextAreaElement) return input.select();
  wantedFocus = "key-0";
  go(linkTo(table, "lookup"));
}

listenForShortcuts({ main, tabs, tableNames: () => tableNames, openTable, focusKey });
addEventListener("hashchange", () => {
  document.querySelector("dialog")?.close(); // it was about the page that is being left
  show();
});
show();
