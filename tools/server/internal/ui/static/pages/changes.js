// The confirmations of all that changes a table, or what the server serves.
import { get, pathOf, post } from "../lib/api.js";
import { confirmAction, toast } from "../lib/dialog.js";
import { h } from "../lib/dom.js";
import { count, shortId, versionName } from "../lib/format.js";
import { choice, messageOf, notice } from "../lib/parts.js";
import { changeList } from "./diff.js";

/** @param {string} name @param {string} route @param {object} body @param {(commit: Commit) => string} say */
async function commit(name, route, body, say) {
  const outcome = /** @type {Outcome} */ (await post(pathOf(name, route), body));
  if (outcome.not_served) toast(`${say(outcome.commit)} It is not being served: ${outcome.not_served}`, "warn");
  else toast(say(outcome.commit));
}

/** What would change. A table too damaged to say may still need the change. @param {string} name @param {import("../lib/api.js").Query} sides */
function preview(name, sides) {
  const box = h("div", { class: "inset" }, h("div", { class: "loading" }, "Comparing…"));
  get(pathOf(name, "diff", sides)).then(
    (difference) => box.replaceChildren(changeList(difference)),
    (error) => box.replaceChildren(notice("warn", "There is no comparison", messageOf(error))));
  return box;
}

/** @param {string} name @param {Commit} write */
export function publish(name, write) {
  const force = h("input", { type: "checkbox", name: "force", required: true });
  const discard = h("input", { type: "checkbox", name: "discard_newer", required: true });
  const effect = write.operation === "rebuild" ? `Its ${count(write.rows, "row")} will replace all the rows of ${name}.`
    : `This ${write.operation} of ${count(write.written ?? 0, "row")} will go on top of the current rows.`;
  confirmAction({
    title: `Publish ${shortId(write.write_id)} to ${name}?`, verb: "Publish", commits: true,
    body: [h("p", {}, effect, " Every reader moves to the new version at its next poll."), preview(name, { to: write.write_id })],
    run: () => commit(name, "publish",
      { write_id: write.write_id, force: force.isConnected && force.checked, discard_newer: discard.isConnected && discard.checked },
      ({ version }) => `Published as version ${version} of ${name}.`),
    onRefusal: ({ needs = [] }) => needs.includes("release") ? h("p", {}, "No waiver passes a hold. Release the table first.") : [
      needs.includes("force") && choice(force, "Force", "Publish it although it looks like a mistake, for the reasons given."),
      needs.includes("discard_newer") && choice(discard, "Discard newer rows",
        `Stop serving whatever was committed after version ${parseInt(write.write_id)}, when this write began.`),
    ],
  });
}

/** @param {string} name @param {Commit} current as the page shows it @param {number} to */
export function rollBack(name, current, to) {
  const hold = h("input", { type: "checkbox", name: "hold" });
  confirmAction({
    title: `Roll ${name} back to version ${to}?`, verb: "Roll back", danger: true, commits: true,
    body: [
      h("p", {}, `A new version will serve the rows, columns and metadata of version ${to} in place of those of version ${current.version}. `,
        `No data is copied or deleted. It is refused if the rows have changed since version ${current.version}.`),
      preview(name, { from: current.version, to }),
      current.held ? h("p", {}, "The table stays held.") : choice(hold, "Also hold the table", "The next scheduled build then cannot undo this."),
    ],
    run: () => commit(name, "rollback", { from: current.version, to, hold: hold.checked },
      ({ version, restored }) => `Version ${version} of ${name} restores version ${restored}.`),
  });
}

/** @param {string} name */
export function hold(name) {
  confirmAction({
    title: `Hold ${name}?`, verb: "Hold", commits: true,
    body: h("p", {}, "Until it is released, builds, appends and deletes will be refused, and no old version will expire. Reads and rollbacks go on."),
    run: () => commit(name, "hold", {}, () => `${name} is held.`),
  });
}

/** @param {string} name */
export function release(name) {
  confirmAction({
    title: `Release ${name}?`, verb: "Release", commits: true,
    body: h("p", {}, "Builds, appends and deletes will be accepted again, and old versions may expire. Writes that were refused meanwhile stay staged."),
    run: () => commit(name, "release", {}, () => `${name} is released.`),
  });
}

/** @param {string} name */
export function refresh(name) {
  confirmAction({
    title: `Refresh ${name}?`, verb: "Refresh",
    body: h("p", {}, "This server will look for a new version now, rather than at its next poll, and serve it. The table itself does not change."),
    async run() {
      const { serving = "" } = /** @type {Outcome} */ (await post(pathOf(name, "refresh")));
      toast(`Serving ${versionName(serving)} of ${name}.`);
    },
  });
}
