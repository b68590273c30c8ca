import { h } from "../lib/dom.js";
import { bytes, count, duration, exact, operation, shortId } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, button, card, code, facts, grid, increment, metadata, stat, when } from "../lib/parts.js";
import { linkTo } from "../lib/route.js";
import { refresh } from "./changes.js";
import { groupCard, loadGroups } from "./groups.js";

/** @param {import("./page.js").Page} page */
export function overview({ latest, signal }) {
  return live(signal, {
    every: 1,
    async load() {
      const groups = latest().group ? await loadGroups(signal) : [];
      return { table: latest(), group: groups.find(({ name }) => name === latest().group) };
    },
    render: ({ table, group }) => [summary(table), group && groupCard(group), h("div", { class: "columns" }, schema(table), details(table)), layers(table)],
  });
}

/** @param {OpenTable} table */
function summary(table) {
  return h("div", { class: "stats" },
    stat("Served version", table.version || "staged", [operation(table), ", ", when(table.time)]),
    table.pinned
      ? stat("Staleness", "pinned", "it follows no new version")
      : stat("Staleness", duration(table.staleness_seconds), "since it was last seen to be current"),
    stat(table.layers.length > 1 ? "Stored rows" : "Rows", exact(table.rows), table.layers.length > 1 && "counting replaced and deleted ones"),
    stat("Size", bytes(table.bytes), `${count(table.stats.files, "file")} in ${count(table.layers.length, "layer")}`));
}

/** @param {OpenTable} table */
function schema(table) {
  return card({ title: "Schema", note: count(table.columns.length, "column") }, grid(["Column", "Type", "Role"], table.columns.map((column) => {
    const place = table.key.indexOf(column.name);
    return [h("span", { class: "key" }, column.name), h("span", { class: "type" }, column.type), h("span", { class: "chips" },
      place >= 0 && badge(table.key.length > 1 ? `key ${place + 1}` : "key", "info"),
      table.partition_key.includes(column.name) && badge("partition key"),
      place < 0 && h("span", { class: "note" }, column.nullable ? "nullable" : "not null"))];
  })));
}

/** @param {OpenTable} table */
function details(table) {
  const { stats, streams = {} } = table;
  return card({ title: "This version", tools: !table.pinned && button("Refresh…", () => refresh(table.name)) }, facts([
    ["Committed", table.time.replace("T", " ").replace(/(\.\d+)?Z/, " UTC")],
    ["Write id", code(table.write_id)],
    ["Table id", code(table.table_id)],
    table.edition ? ["Edition", code(table.edition)] : undefined,
    table.incremental && ["Incremental", increment(table)],
    table.metadata && ["Metadata", metadata(table.metadata)],
    Object.keys(streams).length > 0 && ["Streams", Object.entries(streams).map(([name, batch]) => h("div", {}, code(name), ` at batch ${batch}`))],
    table.version > 0 && ["Retained", h("a", { href: linkTo(table.name, "history") }, `from version ${table.oldest_version}`)],
    ["Swaps", `${exact(stats.swaps)} since the server opened the table`],
    stats.cache_bytes !== undefined && ["Memory cache", `${bytes(stats.cache_bytes)}, for all tables${stats.cache_row_bytes ? `; ${bytes(stats.cache_row_bytes)} of it is single rows` : ""}`],
    stats.cache_dir_bytes ? ["Disk cache", `${bytes(stats.cache_dir_bytes)}, for all tables`] : undefined,
    stats.mirrored_files > 0 && ["Mirror", `${exact(stats.mirrored_files)} of ${count(stats.files, "file")}`],
  ]));
}

/** @param {OpenTable} table */
function layers(table) {
  return card({ title: "Layers", note: "Newest first. For each key, the newest layer that has it wins." },
    grid(["Write", "#Rows", "#Dead keys", "#Size", "#Files", "Partitions", "Blocks"], table.layers.toReversed().map((layer) => [
      code(shortId(layer.write_id)), exact(layer.rows), exact(layer.dead), bytes(layer.bytes), exact(layer.files),
      h("a", { href: linkTo(table.name, "partitions", { layer: layer.write_id }) }, `${exact(layer.partitions)} by ${layer.partitioner}`),
      bytes(layer.block_size) + (layer.compression === "none" ? "" : `, ${layer.compression}`),
    ])));
}
