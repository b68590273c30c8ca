import { get, pathOf } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { bytes, exact, operation, percent, versionArg, versionName } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, button, card, code, empty, facts, field, grid, keyLink, linkButton, notice } from "../lib/parts.js";
import { go, linkTo } from "../lib/route.js";

/** @typedef {import("../lib/dom.js").Child} Child */

const tones = /** @type {const} */ ({ added: "good", changed: "warn", removed: "bad" });

/** @param {import("./page.js").Page<Table>} page */
export function comparison({ name, query, signal }) {
  const [from, to] = ["from", "to"].map((side) => h("input", { id: `diff-${side}`, value: query.get(side) ?? "", class: "key", spellcheck: "false" }));
  const sides = () => ({ from: from.value.trim() || undefined, to: to.value.trim() || undefined });
  const onsubmit = (/** @type {Event} */ event) => (event.preventDefault(), go(linkTo(name, "history", sides())));
  const asked = sides();
  return card({ title: "Comparison", tools: linkButton("Close", linkTo(name, "history")) },
    h("form", { class: "row", onsubmit }, field("From", from, "version or write id"), field("To", to), h("button", {}, "Compare")),
    live(signal, {
      load: () => /** @type {Promise<Difference>} */ (get(pathOf(name, "diff", asked), signal)),
      render(difference) {
        [from.value, to.value] = [difference.from ? versionArg(difference.from) : "", versionArg(difference.to)];
        const rows = h("div", {}, button("List the keys that differ", () => fill(rows, changedKeys(name, difference, signal))));
        return [changeList(difference), !difference.same_files && rows];
      },
    }));
}

/** @param {Difference} d */
export function changeList(d) {
  /** @param {Child} from @param {Child} to */
  const arrow = (from, to) => h("span", {}, from, h("span", { class: "note" }, " → "), to);
  /** @param {Commit} commit */
  const side = (commit) => `${versionName(versionArg(commit))} (${operation(commit)})`;
  /** @param {Column} column */
  const type = (column) => h("span", { class: "type" }, column.type + (column.nullable ? "" : " not null"));
  /** @param {string} label @param {Change<string[]>} [change] @returns {[Child, Child] | undefined} */
  const names = (label, change) => change && [label, arrow(code(change.from.join(", ")), code(change.to.join(", ")))];
  /** @param {number} from @param {number} to @param {(n: number) => string} spell */
  const amounts = (from, to, spell) => from === to ? `${spell(from)}, unchanged` : [arrow(spell(from), spell(to)), " ",
    badge((to > from ? "+" : "−") + (from && Math.abs(to - from) >= from / 1000 ? percent(Math.abs(to - from) / from) : spell(Math.abs(to - from))), 2 * to < from ? "bad" : "plain")];
  const columns = [
    ...(d.added ?? []).map((column) => h("div", {}, badge("added", tones.added), " ", code(column.name), " ", type(column))),
    ...(d.removed ?? []).map((column) => h("div", {}, badge("removed", tones.removed), " ", code(column.name), " ", type(column))),
    ...(d.changed ?? []).map(({ from, to }) => h("div", {}, badge("changed", tones.changed), " ", code(to.name), " ", arrow(type(from), type(to)))),
    ...(d.emptied ?? []).map((name) => h("div", {}, badge("emptied", tones.removed), " ", code(name))),
  ];
  const [before, after] = [d.from, d.to].map((commit) => new Map(Object.entries(commit?.metadata ?? {})));
  const metadata = [...new Set([...before.keys(), ...after.keys()])].filter((key) => before.get(key) !== after.get(key)).map((key) =>
    h("div", {}, arrow(...(/** @type {[Child, Child]} */ ([before, after].map((pairs) => (pairs.has(key) ? code(`${key}=${pairs.get(key)}`) : "none")))))));
  return facts([
    ["Versions", arrow(d.from ? side(d.from) : "nothing committed", side(d.to))],
    ["Stored rows", amounts(d.from?.rows ?? 0, d.to.rows, exact)],
    ["Size", amounts(d.from?.bytes ?? 0, d.to.bytes, bytes)],
    d.same_files && ["Files", "the same, so every row is too"],
    names("Key", d.key), names("Partition key", d.partition_key), names("Column order", d.order),
    ["Columns", columns.length ? columns : "unchanged"],
    metadata.length > 0 && ["Metadata", metadata],
    d.needs_force && ["Needs force", d.needs_force.map((reason) => h("div", {}, reason))],
    d.unchecked && ["Not checked", d.unchecked.map((question) => h("div", {}, badge("unknown", "warn"), " ", question))],
  ]);
}

/** @param {string} name @param {Difference} difference @param {AbortSignal} signal */
function changedKeys(name, difference, signal) {
  const [from, to] = [difference.from && versionArg(difference.from), versionArg(difference.to)];
  return live(signal, {
    load: () => /** @type {Promise<RowChanges>} */ (get(pathOf(name, "diff/rows", { from, to }), signal)),
    render({ changes, complete, problem }) {
      const among = changes.map(({ key }) => key);
      return [
        problem && notice("warn", "The comparison stopped at damage", problem),
        changes.length === 0 && !problem && empty(complete ? "Every row is the same" : "No difference was found in the time allowed"),
        changes.length > 0 && h("div", { class: "tall" }, grid(["Change", "Key before", "Key after"], changes.map(({ change, key }) => [
          badge(change, tones[change]),
          keyLink(name, change === "added" ? undefined : key, { version: from, among }),
          keyLink(name, change === "removed" ? undefined : key, { version: to, among }),
        ]))),
        !complete && !problem && h("p", { class: "note" }, "There may be more. For them all, run ", code(`cistern diff TABLE ${from ? `${from} ` : ""}${to} --rows`), "."),
      ];
    },
  });
}
