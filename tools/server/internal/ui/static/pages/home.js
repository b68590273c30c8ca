import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, duration, exact } from "../lib/format.js";
import { live } from "../lib/live.js";
import { card, code, empty, grid, restraintBadges, stateBadge, when } from "../lib/parts.js";
import { linkTo } from "../lib/route.js";
import { groupCard, loadGroups } from "./groups.js";

/** @param {AbortSignal} signal */
export function home(signal) {
  return live(signal, {
    every: 2,
    async load() {
      const { tables } = /** @type {{tables: Listed[]}} */ (await get("tables", signal));
      return { tables, groups: tables.some(({ group }) => group) ? await loadGroups(signal) : [] };
    },
    render: ({ tables, groups }) => [tableCard(tables), groups.map(groupCard)],
  });
}

/** @param {Listed[]} tables */
function tableCard(tables) {
  return card({ title: "Tables" }, tables.length === 0
    ? empty("There are no tables to show", "The token reads none, or the server has none. Name some with ", code("cistern serve NAME=TABLE"), ".")
    : grid(["Name", "State", "#Version", "#Stored rows", "#Size", "Committed", "#Staleness"], tables.map(row)));
}

/** @param {Listed} table */
function row(table) {
  const problem = table.read_problem ?? table.problem;
  const state = [h("span", { class: "chips" }, stateBadge(table), restraintBadges(table)),
    problem && h("div", { class: "note wrap" }, problem.error)];
  const served = table.time
    ? [table.version || "staged", exact(table.rows ?? 0), bytes(table.bytes ?? 0), when(table.time), table.pinned ? "–" : duration(table.staleness_seconds)]
    : ["–", "–", "–", "–", "–"];
  return [h("a", { href: linkTo(table.name) }, h("strong", {}, table.name)), state, ...served];
}
