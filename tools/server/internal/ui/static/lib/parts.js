// The pieces that pages are made of.
import { h } from "./dom.js";
import { ago, bytes, clip, exact, keyText } from "./format.js";
import { linkTo } from "./route.js";

/** @typedef {import("./dom.js").Child} Child */
/** @typedef {"good" | "warn" | "bad" | "info" | "plain"} Tone */

/** @param {{title: string, note?: Child, tools?: Child}} head @param {...Child} body */
export function card({ title, note, tools }, ...body) {
  return h("section", { class: "card" },
    h("header", {}, h("div", {}, h("h2", {}, title), note && h("p", { class: "note" }, note)), tools && h("div", { class: "tools" }, tools)),
    ...body);
}

/** @param {Child} label @param {Child} value @param {...Child} notes */
export function stat(label, value, ...notes) {
  return h("div", { class: "stat" }, h("div", { class: "label" }, label), h("div", { class: "value" }, value),
    notes.map((note) => note && h("div", { class: "note" }, note)));
}

/** @param {string} text @param {Tone} [tone] */
export const badge = (text, tone = "plain") => h("span", { class: `badge ${tone}` }, text);

/** @param {Pick<Status, "state" | "read_problem">} table */
export function stateBadge({ state, read_problem }) {
  if (read_problem) return badge("reads failing", "bad");
  return badge(state, /** @type {const} */ ({ serving: "good", stale: "warn", broken: "bad", opening: "plain" })[state]);
}

/** @param {{held?: boolean, pinned?: boolean}} table */
export const restraintBadges = ({ held, pinned }) => [held && badge("held", "warn"), pinned && badge("pinned", "info")];

export const loading = () => h("div", { class: "loading", role: "status" }, "Loading…");

/** @param {Tone} tone @param {string} title @param {...Child} body */
export function notice(tone, title, ...body) {
  return h("div", { class: `notice ${tone}`, role: tone === "bad" ? "alert" : "status" }, h("strong", {}, title), h("div", {}, ...body));
}

/** @param {string} title @param {...Child} body */
export const empty = (title, ...body) => h("div", { class: "empty" }, h("strong", {}, title), h("p", {}, ...body));

/** @param {string} text @param {() => void} onclick @param {import("./dom.js").Attributes} [attributes] */
export const button = (text, onclick, attributes = {}) => h("button", { type: "button", onclick, ...attributes }, text);

/** @param {string} text @param {string} href */
export const linkButton = (text, href) => h("a", { class: "button", href }, text);

/** @param {Child} text */
export const code = (text) => h("code", {}, text);

/** @param {string} time */
export const when = (time) => h("time", { datetime: time, title: time }, ago(time));

/** @param {string} series the class that gives it its colour */
export const swatch = (series) => h("span", { class: `swatch ${series}` });

/**
 * @param {string[]} headings one that starts with # is over numbers
 * @param {Child[][]} rows
 */
export function grid(headings, rows) {
  const align = headings.map((heading) => (heading.startsWith("#") ? "number" : undefined));
  const labels = headings.map((heading) => heading.replace("#", ""));
  return h("div", { class: "scroll" }, h("table", { class: headings.length > 3 && "folding" },
    h("thead", {}, h("tr", {}, labels.map((label, i) => h("th", { scope: "col", class: align[i] }, label)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((value, i) => h("td", { class: align[i], "data-label": labels[i] }, value)))))));
}

/** @param {([Child, Child] | false | undefined)[]} pairs */
export function facts(pairs) {
  return h("dl", {}, pairs.map((pair) => pair && [h("dt", {}, pair[0]), h("dd", {}, pair[1])]));
}

/** @param {Record<string, string>} [pairs] */
export function metadata(pairs) {
  return pairs && h("span", { class: "chips" }, Object.entries(pairs).map(([name, value]) => code(`${name}=${value}`)));
}

/** What an incremental rebuild found, and what it wrote. @param {Commit} commit */
export function increment({ incremental }) {
  if (!incremental) return undefined;
  const { compared, added, changed, removed, full_reason } = incremental;
  return [
    compared && h("div", {}, `${exact(added)} added, ${exact(changed)} changed, ${exact(removed)} removed`),
    h("div", { class: "note wrap" }, full_reason ? `Written in full: ${full_reason}` : `${bytes(incremental.bytes)} written`),
  ];
}

/** @typedef {(Key | undefined)[]} Neighbours the keys from which a shortened one must still differ */

/** @param {Key} key @param {Neighbours} among @param {number} most */
const clipKey = (key, among, most) => clip(keyText(key), most, among.map((other) => other && keyText(other)));

/** @param {Key} key @param {Neighbours} [among] */
export const shortKey = (key, among = []) => h("span", { class: "key" }, clipKey(key, among, 48));

/** @param {string} table @param {Key | undefined} key @param {{version?: string, among?: Neighbours}} [options] */
export function keyLink(table, key, { version, among = [] } = {}) {
  return key ? h("a", { class: "key", href: linkTo(table, "lookup", { key, version }), title: keyText(key) }, clipKey(key, among, 64)) : "–";
}

/** @param {string} label @param {HTMLElement} control @param {Child} [hint] */
export function field(label, control, hint) {
  return h("label", { class: "field" }, h("span", {}, label, hint && h("span", { class: "note" }, " ", hint)), control);
}

/** @param {HTMLInputElement} box @param {string} label @param {Child} [hint] */
export function choice(box, label, hint) {
  return h("label", { class: "choice" }, box, h("span", {}, label, hint && h("span", { class: "note" }, hint)));
}

/** @param {[value: string, text: string][]} options @param {string} chosen @param {import("./dom.js").Attributes} [attributes] */
export function select(options, chosen, attributes = {}) {
  return h("select", attributes, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));
