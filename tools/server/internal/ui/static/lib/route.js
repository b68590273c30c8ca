// All that a link shares is in the fragment, which no server or proxy sees: #/TABLE/TAB?QUERY.
import { queryString } from "./api.js";

export function currentRoute() {
  const [, table = "", tab = "overview", query = ""] = location.hash.match(/^#\/([\w.-]+)(?:\/(\w+))?\/?(?:\?(.*))?$/) ?? [];
  return { table, tab, query: new URLSearchParams(query) };
}

/** @param {string} table @param {string} [tab] @param {import("./api.js").Query} [query] */
export function linkTo(table, tab = "overview", query = {}) {
  return `#/${table}/${tab}${queryString(query)}`;
}

/** Shows a link's page, afresh if it is already shown. @param {string} link */
export function go(link) {
  if (new URL(link, location.href).href === location.href) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = link;
}
