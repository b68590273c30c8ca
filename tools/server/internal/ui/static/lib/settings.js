// Tokens, colours and the list of shortcuts.
import { tokens } from "./api.js";
import { openDialog, tokenInput } from "./dialog.js";
import { h } from "./dom.js";
import { button, choice, facts, field } from "./parts.js";

/** @param {() => void} onChange */
export function editTokens(onChange) {
  const [read, admin] = [tokenInput("read"), tokenInput("admin")];
  function save() {
    tokens.set("read", read.value.trim());
    tokens.set("admin", admin.value.trim());
    dialog.close();
    onChange();
  }
  const forget = () => ((read.value = admin.value = ""), save());
  const dialog = openDialog("Tokens", [
    h("p", {}, "They are kept until you close this tab, and are never part of a link."),
    field("Read token", read, "CISTERN_READ_TOKEN or a named one, if the server has any"),
    field("Admin token", admin, "for changes; it reads too"),
  ], [button("Forget both", forget), button("Cancel", () => dialog.close()), h("button", { class: "primary" }, "Save")], save);
}

const root = document.documentElement;
root.dataset.theme = localStorage.getItem("cistern-theme") ?? "";

/** Going back to the system's colours follows them again. */
export function toggleTheme() {
  const opposite = matchMedia("(prefers-color-scheme: dark)").matches ? "light" : "dark";
  root.dataset.theme = root.dataset.theme === opposite ? "" : opposite;
  localStorage.setItem("cistern-theme", root.dataset.theme);
}

export const shortcutsAreOn = () => localStorage.getItem("cistern-shortcuts") !== "off";

export function showShortcuts() {
  const enabled = h("input", { type: "checkbox", checked: shortcutsAreOn(), onchange: () => localStorage.setItem("cistern-shortcuts", enabled.checked ? "on" : "off") });
  /** @param {...string} names */
  const keys = (...names) => h("span", { class: "chips" }, names.map((name) => h("kbd", {}, name)));
  const dialog = openDialog("Keyboard", [facts([
    [keys("1", "…", "6"), "Go to a tab"],
    [keys("/"), "Look up a key"],
    [keys("[", "]"), "Previous or next table"],
    [keys("r"), "Load the page's figures again"],
    [keys("t"), "Light or dark"],
    [keys("←", "→", "↑", "↓"), "Read a chart's values, once it has the focus"],
    [keys("Esc"), "Close a dialog, or leave a text box"],
    [keys("?"), "This list"],
  ]), choice(enabled, "Use the single-key shortcuts")], [button("Close", () => dialog.close(), { autofocus: true })]);
}
