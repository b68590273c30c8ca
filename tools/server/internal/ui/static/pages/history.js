import { ApiError, get, pathOf } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, exact, operation, shortId } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, button, card, code, empty, grid, increment, linkButton, metadata, when } from "../lib/parts.js";
import { linkTo } from "../lib/route.js";
import { hold, publish, release, rollBack } from "./changes.js";
import { comparison } from "./diff.js";
import { warm } from "./jobs.js";
import { isOpen } from "./page.js";

const changesRows = new Set(["rebuild", "append", "delete", "rollback"]);

/** It works for a broken table too, which may need just this. @param {import("./page.js").Page<Table>} page */
export function history(page) {
  const { name, query, signal } = page;
  const before = query.get("before") ?? undefined;
  return [
    (query.has("from") || query.has("to")) && comparison(page),
    card({ title: "Staged writes", note: "Finished, but not published. Only a read that names one sees its rows." }, live(signal, {
      every: 15,
      load: () => /** @type {Promise<Staged>} */ (get(pathOf(name, "staged"), signal)),
      render: (staged) => stagedWrites(page.latest(), staged),
    })),
    live(signal, {
      every: 5, follows: true,
      load: () => /** @type {Promise<HistoryPage | undefined>} */ (get(pathOf(name, "history", { before }), signal).catch((error) => {
        if (!(error instanceof ApiError && error.code === "no_table")) throw error;
      })),
      render: (found) => found ? commits(page.latest(), found, before)
        : card({ title: "Commits" }, empty("Nothing has been committed", "Build the table, or publish a staged write.")),
    }),
  ];
}

/** @param {Table} table @param {Staged} staged */
function stagedWrites(table, { writes, complete }) {
  const { name } = table;
  return [
    writes.length === 0 ? empty("Nothing is staged", "A write waits here after ", code("cistern build --no-publish"), ", or when it is refused.")
      : grid(["Write", "Operation", "Written", "#Rows", "#Size", "Metadata", "#Actions"], writes.map((write) => [
        code(shortId(write.write_id)), [operation(write), increment(write)], when(write.time), exact(write.rows), bytes(write.bytes), metadata(write.metadata),
        h("span", { class: "actions" },
          linkButton("Compare", linkTo(name, "history", { to: write.write_id })),
          button("Warm…", () => warm(name, write.write_id), { "aria-label": `Warm ${write.write_id}` }),
          button("Publish…", () => publish(table, write), { class: "primary", "aria-label": `Publish ${write.write_id}` })),
      ])),
    !complete && h("p", { class: "note" }, "Only recent writes are looked for. For them all, run ", code("cistern versions TABLE --staged"), "."),
  ];
}

/** @param {Table} table @param {HistoryPage} page @param {string} [before] */
function commits(table, { commits, current, rows_version, rollback_to, next }, before) {
  const { name } = table;
  const tools = [
    current.held ? button("Release…", () => release(table, current)) : button("Hold…", () => hold(table, current)),
    button("Roll back…", () => rollback_to && rollBack(table, current, rollback_to),
      { disabled: !rollback_to, title: !rollback_to && "No earlier rows are retained" }),
  ];
  const rows = commits.map((commit) => {
    const { version } = commit;
    const [hasOwnRows, isOldest] = [changesRows.has(commit.operation), version === current.oldest_version];
    return [
      h("span", { class: "actions", title: commit.write_id }, h("strong", {}, version), isOpen(table) && table.version === version && badge("served", "good")),
      [h("span", { class: hasOwnRows ? undefined : "note" }, operation(commit), commit.held && [" ", badge("held", "warn")]), increment(commit)],
      code(shortId(commit.write_id)), when(commit.time), exact(commit.rows), bytes(commit.bytes), hasOwnRows && metadata(commit.metadata),
      h("span", { class: "actions" },
        (hasOwnRows || isOldest) && version < rows_version &&
          button("Restore…", () => rollBack(table, current, version), { "aria-label": `Restore version ${version}` }),
        hasOwnRows && !isOldest && linkButton("Compare", linkTo(name, "history", { to: version, before }))),
    ];
  });
  return card({ title: "Commits", note: `Versions ${current.oldest_version} to ${current.version} are retained.`, tools },
    rows.length ? grid(["Version", "Operation", "Write", "Committed", "#Stored rows", "#Size", "Metadata", "#Actions"], rows) : empty("No earlier commit is retained"),
    (before || next) && h("nav", { class: "tools", "aria-label": "Pages of commits" },
      before && linkButton("Newest", linkTo(name, "history")),
      next && linkButton("Older", linkTo(name, "history", { before: next }))));
}
