// The edition that each group serves, and which of its tables lag.
import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { badge, card, code, grid, stateBadge } from "../lib/parts.js";
import { linkTo } from "../lib/route.js";

/** @param {AbortSignal} signal */
export async function loadGroups(signal) {
  const { groups } = /** @type {{groups: Group[]}} */ (await get("groups", signal));
  return groups;
}

/** @param {Group} group */
export function groupCard(group) {
  const note = group.edition ? ["Serving edition ", code(group.edition), ". Its tables move together."] : "It serves no edition.";
  return card({ title: `Group ${group.name}`, note, tools: stateBadge(group) },
    grid(["Table", "#Served version", "#Latest version", "Latest edition", "Standing"], group.tables.map((member) => [
      h("a", { href: linkTo(member.name) }, h("strong", {}, member.name)),
      member.served?.version ?? "–", member.current?.version ?? "–",
      member.current?.edition ? code(member.current.edition) : "–", standing(member),
    ])));
}

/** @param {Member} member */
function standing({ served, current, lags, lacks }) {
  if (lags) return [badge("lags", "warn"), current?.edition ? [" It lacks ", code(lacks), "."] : " It has no edition."];
  if (!served || !current) return "–";
  return served.version === current.version ? badge("in step", "good") : badge("ahead", "info");
}
