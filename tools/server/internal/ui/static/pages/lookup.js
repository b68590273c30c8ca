import { get, pathOf, tokens } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, latency, shortId, tierNames, versionName } from "../lib/format.js";
import { live } from "../lib/live.js";
import { badge, card, code, empty, field, grid, keyLink, swatch } from "../lib/parts.js";
import { go, linkTo } from "../lib/route.js";

/** @type {Record<string, string | undefined>} */
const examples = { bool: "true", date: "2026-05-01", timestamp: "2026-05-01T12:00:00Z", timestamp_ntz: "2026-05-01T12:00:00", binary: "base64" };

/** What is typed stays a string all the way to the server, so no integer is rounded. @param {import("./page.js").Page} page */
export function lookup({ name, table, query, signal }) {
  const [key, version] = [query.getAll("key"), query.get("version") ?? undefined];
  // Another version may have another key.
  const shape = version ? get(pathOf(name, "", { version }), signal).catch(() => table) : Promise.resolve(table);
  return live(signal, {
    load: () => /** @type {Promise<OpenTable>} */ (shape),
    render: (described) => [
      card({ title: "Look up a key" }, form(described, key, version)),
      key.length >= described.key.length
        ? live(signal, {
          follows: true,
          load: () => /** @type {Promise<Explained>} */ (get(pathOf(name, "lookup", { key, version }), signal)),
          render: (found) => h("div", { class: "columns" }, row(name, key, version, found), route(found)),
        })
        : live(signal, {
          follows: true,
          load: () => /** @type {Promise<Partitions>} */ (get(pathOf(name, "partitions", { version }), signal)),
          render({ bars }) {
            const example = bars.find((bar) => bar.first_key)?.first_key;
            return empty("Give a value for each key column", "You get its row, and the way that the server found it.",
              example && [" Try ", keyLink(name, example, { version }), "."]);
          },
        }),
    ],
  });
}

/** @param {OpenTable} table @param {Key} key @param {string} [version] */
function form(table, key, version) {
  const types = table.key.map((name) => table.columns.find((column) => column.name === name)?.type ?? "");
  const plain = { autocomplete: "off", autocapitalize: "off", spellcheck: "false" };
  const inputs = types.map((type, i) => {
    const attributes = { ...plain, id: `key-${i}`, class: "key" };
    if (type === "string") return textInput(key[i] ?? "", attributes);
    const control = h("input", { ...attributes, value: key[i], placeholder: examples[type], required: type !== "binary" });
    return { control, read: () => control.value.trim() };
  });
  const versionInput = h("input", { ...plain, id: "version", value: version, placeholder: "served", size: 10 });
  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    go(linkTo(table.name, "lookup", { key: inputs.map(({ read }) => read()), version: versionInput.value.trim() || undefined }));
  }
  return h("form", { class: "row", onsubmit }, inputs.map(({ control }, i) => field(table.key[i], control, types[i])),
    field("Version", versionInput, "write id or edition=NAME"), h("button", { id: "look-up", class: "primary" }, "Look up"));
}

/**
 * A box for any string. An input would drop its line ends, and even a textarea turns a carriage return into a newline,
 * so that is shown by a sign which the text lacks. Enter submits, and Shift+Enter starts a line.
 * @param {string} text @param {import("../lib/dom.js").Attributes} attributes
 */
function textInput(text, attributes) {
  let sign = text.includes("\r") ? "↵" : "";
  while (sign && text.includes(sign)) sign = String.fromCharCode(sign.charCodeAt(0) + 1);
  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    control.form?.requestSubmit();
  }
  const control = h("textarea", { ...attributes, rows: 1, onkeydown }, text.replaceAll("\r", sign));
  return { control, read: () => (sign ? control.value.replaceAll(sign, "\r") : control.value) };
}

/** @param {string} name @param {Key} key @param {string | undefined} version @param {Explained} found */
function row(name, key, version, found) {
  const url = new URL(pathOf(name, "get", { key, version: version && found.version }), location.href).href.replaceAll("'", "%27");
  const command = `curl ${tokens.get("read") ? '-H "Authorization: Bearer $CISTERN_READ_TOKEN" ' : ""}'${url}'`;
  const verdict = found.found ? badge("found", "good") : badge(found.deleted ? "deleted" : "not found", "warn");
  return card({ title: "Row", note: `In ${versionName(found.version)}.`, tools: verdict },
    found.row ? h("div", { id: "row" }, grid(["Column", "Value", "Type"], found.row.map(({ name, type, value, cut }) => [
      h("span", { class: "key" }, name),
      value ? [h("div", { class: "datum" }, value), cut && badge("cut short", "warn")] : h("em", { class: "note" }, value === null ? "null" : "empty"),
      h("span", { class: "type" }, type),
    ]))) : empty(found.deleted ? "This key has been deleted" : "No row has this key"),
    h("pre", {}, command));
}

/** @param {Explained} e */
function route(e) {
  const filter = { maybe: "The key may be here, so the block was searched.", absent: "The key is not here, so no block was read.", unused: "" }[e.filter];
  const fetched = [e.requests > 0 && count(e.requests, e.tier === "mmap" ? "first check" : "store request"),
    e.disk_hits > 0 && count(e.disk_hits, "disk hit"), e.shared_hits > 0 && count(e.shared_hits, "Redis hit")];
  /** @param {string} title @param {...import("../lib/dom.js").Child} body */
  const step = (title, ...body) => h("li", {}, h("strong", {}, title), h("div", {}, ...body));
  return card({ title: "How it was looked up", note: `It took ${latency(e.seconds)} in the server.` }, h("ol", { class: "steps" },
    e.file
      ? [step("Layers", `${count(e.layers, "layer")} searched, newest first. `, e.found || e.deleted ? "The answer is in " : "The last was ", code(shortId(e.layer)), "."),
        step("Range index", `Partition ${e.partition}, file `, code(e.file.split("/").at(-1)), "."),
        e.kept_row ? step("Kept row", "A cache had this key's own answer, so no block was needed.") : step("Bloom filter", filter),
        step("Farthest tier", swatch(e.tier), `${tierNames[e.tier]}: `,
          e.bytes ? `${fetched.filter(Boolean).join(" and ")}, ${bytes(e.bytes)}.` : "nothing had to be fetched.")]
      : step("Range index", "No file can hold this key, so nothing was read.")));
}
