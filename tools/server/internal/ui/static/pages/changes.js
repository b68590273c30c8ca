// The confirmations of all that changes a table, or what the server serves.
import { get, pathOf, post } from "../lib/api.js";
import { confirmAction, toast } from "../lib/dialog.js";
import { fill, h } from "../lib/dom.js";
import { count, operation, shortId, versionName } from "../lib/format.js";
import { choice, messageOf, notice, when } from "../lib/parts.js";
import { changeList } from "./diff.js";

/**
 * Asks for a commit, and says what came of it.
 * @param {Table} table @param {string} route @param {object} body @param {AbortSignal} signal
 * @param {(commit: Commit) => string} say of a commit that was made, or found
 */
async function commit({ name }, route, body, signal, say) {
  const { commit, current, dropped, serving, not_served } = /** @type {Outcome} */ (await post(pathOf(name, route), body, signal));
  const isCurrent = current && serving === String(current.version);
  const isElsewhere = serving && (commit.unchanged || serving !== String(commit.version));
  toast([
    commit.unchanged && h("strong", {}, "Nothing changed. "), say(commit),
    isElsewhere && ` ${name} serves ${versionName(serving)}${isCurrent ? ` (${operation(current)})` : ""}.`,
    not_served && ` The table's latest version is not being served: ${not_served}.`,
    dropped && droppedList("It dropped", dropped),
  ], commit.unchanged || not_served ? "warn" : dropped ? "info" : "good");
}

/** @param {string} lead @param {Dropped} dropped */
function droppedList(lead, { after, commits, complete }) {
  return h("div", {}, `${lead} every change of rows after version ${after}:`, h("ul", { class: "dropped" },
    commits.map((commit) => h("li", {}, `version ${commit.version}, ${operation(commit)}, `, when(commit.time))),
    !complete && h("li", {}, "and perhaps more, which could not be listed")));
}

/** A change goes to the table, not to the name under which the page shows it. @param {Table} table */
function reach({ name, pinned, followers }) {
  const others = followers.filter((other) => other !== name);
  if (!pinned && others.length === 0) return undefined;
  return notice("warn", pinned ? `This changes the live table, though ${name} is pinned` : "The table has other names here",
    others.length > 0 ? `It applies to ${others.join(", ")} on this server, and to` : "It applies to", " every other reader and writer of the table.",
    pinned && ` ${name} stays on its version.`);
}

/** @param {Table} table @param {string} effect */
const groupNotice = ({ name, group }, effect) => group && notice("info", `${name} is in the group ${group}`, effect);

/** What would change. A table too damaged to say may still need the change. @param {string} name @param {import("../lib/api.js").Query} sides */
function preview(name, sides) {
  const box = h("div", { class: "inset" }, h("div", { class: "loading" }, "Comparing…"));
  get(pathOf(name, "diff", sides)).then(
    (difference) => box.replaceChildren(changeList(difference)),
    (error) => box.replaceChildren(notice("warn", "There is no comparison", messageOf(error))));
  return box;
}

/** @param {Table} table @param {Commit} write */
export function publish(table, write) {
  const { name } = table;
  const force = h("input", { type: "checkbox", name: "force", required: true });
  const discard = h("input", { type: "checkbox", name: "discard_newer", required: true });
  // A difference's stored rows include those that it hides.
  const rows = write.incremental?.compared ? write.incremental.added + write.incremental.changed + write.incremental.unchanged : write.rows;
  const effect = write.operation === "rebuild" ? `Its ${count(rows, "row")} will replace all the rows of ${table.pinned ? "the live table" : name}.`
    : `This ${write.operation} of ${count(write.written ?? 0, "row")} will go on top of the current rows.`;
  const comparison = h("div", {}, preview(name, { to: write.write_id }));
  // The rows that it may replace: those on which it began, until a refusal has shown later ones.
  let from = parseInt(write.write_id) || undefined;
  /** @type {Dropped | undefined} */
  let newer;
  confirmAction({
    title: `Publish ${shortId(write.write_id)} to ${name}?`, verb: "Publish", commits: true,
    body: [reach(table), h("p", {}, effect, table.group ? "" : " Every reader moves to the new version at its next poll."),
      groupNotice(table, "The group serves an edition once all its tables have published it."), comparison],
    run: (signal) => commit(table, "publish", { write_id: write.write_id, from, force: force.checked, discard_newer: discard.checked }, signal,
      ({ version, unchanged }) => (unchanged ? `It was already published, as version ${version}.` : `Published as version ${version} of ${name}.`)),
    onRefusal({ code, needs = [], refused_at, would_drop }) {
      // One that was given is offered again, since a failure may not name all that it takes. But it must be given anew,
      // for the reasons that are shown now.
      const [offerForce, offerDiscard] = [needs.includes("force") || force.checked, needs.includes("discard_newer") || discard.checked];
      force.checked = discard.checked = false;
      if (needs.includes("release")) return h("p", {}, "No waiver passes a hold. Release the table first.");
      if (would_drop) {
        [from, newer] = [refused_at, would_drop];
        fill(comparison, preview(name, { from, to: write.write_id }));
      }
      return (needs.length > 0 || (code !== "conflict" && (offerForce || offerDiscard))) && [
        offerForce && choice(force, "Force", "Publish it although it looks like a mistake, for the reasons given."),
        offerDiscard && newer && choice(discard, "Discard newer rows", droppedList("That drops", newer)),
      ];
    },
  });
}

/** @param {Table} table @param {Commit} current as the page shows it @param {number} to */
export function rollBack(table, current, to) {
  const [{ name }, from] = [table, current.version];
  const hold = h("input", { type: "checkbox", name: "hold", checked: current.held });
  confirmAction({
    title: `Roll ${name} back to version ${to}?`, verb: "Roll back", danger: true, commits: true,
    body: [
      reach(table), groupNotice(table, "Going back to an earlier edition takes all its tables back."),
      h("p", {}, `A new version will serve the rows, columns and metadata of version ${to} in place of those of version ${from}. `,
        `No data is copied or deleted. It is refused if the rows have changed since version ${from}.`),
      preview(name, { from, to }),
      current.held ? h("p", {}, "The table stays held.") : choice(hold, "Also hold the table", "The next scheduled build then cannot undo this."),
    ],
    run: (signal) => commit(table, "rollback", { from, to, hold_from: hold.checked ? from : undefined }, signal,
      ({ version, restored, held }) => `Version ${version} of ${name} restores version ${restored}. The table is ${held ? "held" : "not held"}.`),
  });
}

/** @param {Table} table @param {Commit} current as the page shows it */
export function hold(table, { version: from }) {
  const { name } = table;
  confirmAction({
    title: `Hold ${name}?`, verb: "Hold", commits: true,
    body: [reach(table), h("p", {}, "Until it is released, builds, appends and deletes will be refused, and no old version will expire. Reads and rollbacks go on.")],
    run: (signal) => commit(table, "hold", { from }, signal,
      ({ version, unchanged }) => (unchanged ? `${name} was already held.` : `${name} is held, from version ${version}.`)),
  });
}

/** @param {Table} table @param {Commit} current as the page shows it */
export function release(table, { version: from }) {
  const { name } = table;
  confirmAction({
    title: `Release ${name}?`, verb: "Release", commits: true,
    body: [reach(table), h("p", {}, "Builds, appends and deletes will be accepted again, and old versions may expire. Writes that were refused meanwhile stay staged. ",
      `It is refused if the table has been held anew or rolled back since version ${from}.`)],
    run: (signal) => commit(table, "release", { from }, signal,
      ({ version, unchanged }) => (unchanged ? `${name} was already released.` : `${name} is released, from version ${version}.`)),
  });
}

/** @param {string} name */
export function refresh(name) {
  confirmAction({
    title: `Refresh ${name}?`, verb: "Refresh",
    body: h("p", {}, "This server will look for a new version now, rather than at its next poll, and serve it. The table itself does not change."),
    async run(signal) {
      const { serving = "" } = /** @type {Outcome} */ (await post(pathOf(name, "refresh"), {}, signal));
      toast(`Serving ${versionName(serving)} of ${name}.`);
    },
  });
}
