// What each key does, outside fields and dialogs.
import { reloadAll } from "./live.js";
import { currentRoute, go, linkTo } from "./route.js";
import { shortcutsAreOn, showShortcuts, toggleTheme } from "./settings.js";

/**
 * @typedef {object} Frame
 * @property {HTMLElement} main
 * @property {{id: string}[]} tabs
 * @property {() => string[]} tableNames
 * @property {(table: string) => void} openTable
 * @property {(table: string) => void} focusKey
 */

/** @param {Frame} frame @param {string} key @returns {(() => unknown) | undefined} */
function actionOf({ tabs, tableNames, openTable, focusKey }, key) {
  const { table } = currentRoute();
  const tab = tabs[Number(key) - 1];
  const names = tableNames();
  /** @param {number} by */
  const turn = (by) => openTable(names.at((Math.max(names.indexOf(table), Math.min(-by, 0)) + by) % names.length) ?? "");
  if (table && tab) return () => go(linkTo(table, tab.id));
  return { "/": table ? () => focusKey(table) : undefined, "[": () => turn(-1), "]": () => turn(1), r: reloadAll, t: toggleTheme, "?": showShortcuts }[key];
}

/** @param {Frame} frame */
export function listenForShortcuts(frame) {
  addEventListener("keydown", (event) => {
    const typing = event.target instanceof Element && event.target.matches("input, select, textarea");
    if (document.querySelector("dialog") || event.metaKey || ((event.ctrlKey || event.altKey) && !event.getModifierState("AltGraph"))) return;
    if (typing && event.key === "Escape") frame.main.focus({ preventScroll: true });
    const action = !typing && shortcutsAreOn() && actionOf(frame, event.key);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
