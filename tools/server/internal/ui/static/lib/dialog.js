// Dialogs, and the one way in which the page changes anything.
import { ApiError, tokens } from "./api.js";
import { fill, h } from "./dom.js";
import { reloadAll } from "./live.js";
import { button, field, messageOf, notice } from "./parts.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {string} title @param {Child} body @param {HTMLElement[]} buttons @param {() => unknown} [onsubmit] */
export function openDialog(title, body, buttons, onsubmit) {
  const submit = (/** @type {Event} */ event) => (event.preventDefault(), onsubmit?.());
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", onclose: () => dialog.remove() },
    h("form", { class: "stack", onsubmit: submit }, h("h2", { id: "dialog-title" }, title), body, h("footer", {}, buttons)));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** @param {"read" | "admin"} kind */
export function tokenInput(kind) {
  const input = h("input", { type: "password", name: `${kind}-token`, autocomplete: "off", pattern: " *[!-~]* *", title: "Printable ASCII, with no spaces" });
  input.value = tokens.get(kind);
  return input;
}

/**
 * Says what an action will do, and does it only when told to.
 * @param {object} action
 * @param {string} action.title
 * @param {Child} action.body
 * @param {string} action.verb
 * @param {boolean} [action.danger]
 * @param {boolean} [action.commits] whether a lost reply leaves a commit in doubt
 * @param {() => Promise<void>} action.run
 * @param {(failure: Failure) => Child} [action.onRefusal] returns more to show, such as a way past it
 */
export function confirmAction({ title, body, verb, danger, commits, run, onRefusal }) {
  const token = tokenInput("admin");
  token.required = true;
  const tokenField = field("Admin token", token, "from CISTERN_ADMIN_TOKEN, or printed when the server started");
  tokenField.hidden = token.value !== "";
  const outcome = h("div", { class: "stack problem" });
  const cancel = button("Cancel", () => dialog.close(), { autofocus: true });
  const proceed = h("button", { type: "submit", class: danger ? "danger" : "primary" }, verb);
  const dialog = openDialog(title, h("div", { class: "stack" }, body, outcome, tokenField), [cancel, proceed], async () => {
    tokens.set("admin", token.value.trim());
    proceed.disabled = cancel.disabled = true;
    try {
      await run();
      dialog.close();
    } catch (error) {
      proceed.disabled = cancel.disabled = false;
      if (!dialog.isConnected) toast(`${verb} failed: ${messageOf(error)}`, "bad");
      explain(error);
    }
    reloadAll();
  });
  dialog.addEventListener("cancel", (event) => cancel.disabled && event.preventDefault());

  /** @param {unknown} error */
  function explain(error) {
    const failure = error instanceof ApiError ? error.failure : { error: messageOf(error), code: "" };
    cancel.focus();
    tokenField.hidden = failure.code !== "unauthorized";
    if (failure.code === "commit_unknown" || (failure.code === "unreachable" && commits)) {
      const sought = failure.commit ? `version ${failure.commit.version} with write id ${failure.commit.write_id}` : "it";
      fill(outcome, notice("warn", "The outcome is unknown", h("p", {}, failure.error),
        h("p", {}, `The commit may have landed. Look for ${sought} in the history before you try again.`)));
      [proceed.hidden, cancel.textContent] = [true, "Close"];
    } else if (failure.code === "unauthorized") {
      tokens.set("admin", "");
      fill(outcome, notice("bad", "Nothing was changed", "That is not the admin token."));
      token.select();
    } else {
      fill(outcome, notice("bad", failure.code === "unreachable" ? "No reply" : "Nothing was changed", failure.error), onRefusal?.(failure));
    }
  }
}

export const toasts = h("div", { class: "toasts", "aria-live": "polite" });

/** Only good news goes away by itself. @param {string} text @param {import("./parts.js").Tone} [tone] */
export function toast(text, tone = "good") {
  const item = h("div", { class: `toast ${tone}` }, h("span", {}, text), button("Dismiss", () => item.remove(), { class: "link" }));
  toasts.append(item);
  if (tone === "good") setTimeout(() => item.remove(), 8000);
}
