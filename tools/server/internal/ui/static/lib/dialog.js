// Dialogs, and the one way in which the page changes anything.
import { ApiError, tokens } from "./api.js";
import { fill, h, rememberFocus } from "./dom.js";
import { duration } from "./format.js";
import { reloadAll } from "./live.js";
import { button, field, messageOf, notice } from "./parts.js";

/** @typedef {import("./dom.js").Child} Child */

/** @param {string} title @param {Child} body @param {HTMLElement[]} buttons @param {() => unknown} [onsubmit] */
export function openDialog(title, body, buttons, onsubmit) {
  const submit = (/** @type {Event} */ event) => (event.preventDefault(), onsubmit?.());
  // The page goes on being drawn behind it, so the button that opened it may be gone when it closes.
  const restoreFocus = rememberFocus(document.body);
  const dialog = h("dialog", { "aria-labelledby": "dialog-title", tabindex: -1, onclose: () => (dialog.remove(), restoreFocus()) },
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
 * @param {(signal: AbortSignal) => Promise<void>} action.run the signal ends if the operator stops waiting
 * @param {(failure: Failure) => Child} [action.onRefusal] returns more to show, if there is a way past it
 */
export function confirmAction({ title, body, verb, danger, commits, run, onRefusal }) {
  const token = tokenInput("admin");
  token.required = true;
  const tokenField = field("Admin token", token, "from CISTERN_ADMIN_TOKEN, or printed when the server started");
  tokenField.hidden = token.value !== "";
  const outcome = h("div", { class: "stack problem" });
  /** Set while a request is under way. @type {AbortController | undefined} */
  let request;
  /** Stands in for a dialog that was left while it waited. @type {HTMLElement | undefined} */
  let reminder;
  const cancel = button("Cancel", () => (request ? request.abort() : dialog.close()), { autofocus: true });
  const proceed = h("button", { type: "submit", class: danger ? "danger" : "primary" }, verb);
  const dialog = openDialog(title, h("div", { class: "stack" }, body, outcome, tokenField), [cancel, proceed], submit);
  const subject = title.replace(/\?$/, "");
  dialog.addEventListener("close", () => {
    if (request) reminder = toast([h("strong", {}, subject), " Still waiting for the server. ", button("Stop waiting", () => request?.abort(), { class: "link" })], "info");
  });

  async function submit() {
    const previousToken = tokens.get("admin");
    if (!tokenField.hidden) tokens.set("admin", token.value.trim());
    const { signal } = (request = new AbortController());
    const stopShowingWork = showWork();
    /** @type {Failure | undefined} */
    let failure;
    try {
      await run(signal);
    } catch (error) {
      failure = error instanceof ApiError ? error.failure : { error: messageOf(error), code: "unreachable" };
      if (signal.aborted) failure = { error: "You stopped waiting before the server replied.", code: "unreachable" };
    }
    request = undefined;
    stopShowingWork();
    reminder?.remove();
    if (failure?.code === "unauthorized" && !tokenField.hidden) tokens.set("admin", previousToken); // which may still read
    if (!failure) dialog.close();
    else if (dialog.open) explain(failure);
    else toast([h("strong", {}, subject), verdictOn(failure)], isUnknown(failure) ? "warn" : "bad");
    reloadAll();
  }

  function showWork() {
    const began = Date.now();
    const elapsed = h("span", { "aria-hidden": "true" });
    const timer = setInterval(() => (elapsed.textContent = ` ${duration(Math.round((Date.now() - began) / 1000))} so far.`), 1000);
    fill(outcome, h("div", { class: "working", role: "status" }, h("progress", { "aria-hidden": "true" }), h("p", { class: "note" }, "Waiting for the server.", elapsed)));
    [proceed.disabled, cancel.textContent] = [true, "Stop waiting"];
    // Not on a button, which a second press of Enter would work.
    dialog.focus();
    return () => {
      clearInterval(timer);
      [proceed.disabled, cancel.textContent] = [false, "Cancel"];
    };
  }

  /** @param {Failure} failure */
  function isUnknown({ code }) {
    return code === "commit_unknown" || code === "unreachable";
  }

  /** @param {Failure} failure */
  function verdictOn(failure) {
    if (!isUnknown(failure)) return notice("bad", "Nothing was changed", failure.code === "unauthorized" ? "That is not the admin token." : failure.error);
    const sought = failure.commit ? `version ${failure.commit.version} with write id ${failure.commit.write_id}` : "it";
    return notice("warn", "The outcome is unknown", h("p", {}, failure.error),
      commits && h("p", {}, `The commit may have landed. Look for ${sought} in the history before you try again.`));
  }

  /** @param {Failure} failure */
  function explain(failure) {
    tokenField.hidden = failure.code !== "unauthorized";
    const wayPast = !isUnknown(failure) && onRefusal?.(failure);
    fill(outcome, verdictOn(failure), wayPast);
    // What the dialog says no longer holds, or may not: the same request must not be sent again.
    if (commits && (isUnknown(failure) || (failure.code === "conflict" && !wayPast))) [proceed.hidden, cancel.textContent] = [true, "Close"];
    if (tokenField.hidden) cancel.focus();
    else token.select();
  }
}

export const toasts = h("div", { class: "toasts", "aria-live": "polite" });

/** Only good news goes away by itself. @param {Child} body @param {import("./parts.js").Tone} [tone] */
export function toast(body, tone = "good") {
  const item = h("div", { class: `toast ${tone}` }, h("div", {}, body), button("Dismiss", () => item.remove(), { class: "link" }));
  toasts.append(item);
  if (tone === "good") setTimeout(() => item.remove(), 8000);
  return item;
}
