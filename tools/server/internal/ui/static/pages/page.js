/**
 * What a table's page is given.
 * @template [T=OpenTable]
 * @typedef {object} Page
 * @property {string} name
 * @property {T} table as it was when the page was opened
 * @property {() => T} latest
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal ends when the page is left
 */

/** @param {Table} table @returns {table is OpenTable} */
export const isOpen = (table) => table.state === "serving" || table.state === "stale";
