// Modal dialogs.

import { fill, h } from "../core/dom.js";
import { pageSignal } from "../core/lifetime.js";
import { button, copyButton } from "./controls.js";
import { refusal } from "./refusal.js";

/**
 * Resolves to what `action` gave, or to null if the user backed out.
 * If `action` is refused, the dialog stays open and says why. `alternatives` holds, by the code of a refusal,
 * the `{ verb, action }` that the dialog then offers in place of the first.
 */
export function dialog(question, content, options) {
  const { look = "primary", exit = "Back", alternatives = {} } = options;
  let { verb, action = () => true } = options;
  const alert = h("div", { role: "alert" });
  const confirm = h(`button.${look}`, verb);
  let answer = null;
  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      answer = (await action()) ?? true;
      element.close();
    } catch (error) {
      ({ verb, action } = alternatives[error.problem?.code] ?? { verb, action });
      fill(alert, refusal(error));
      fill(confirm, verb).disabled = false;
    }
  }
  const actions = h("div.actions", exit && button(exit, () => element.close()), confirm);
  const form = h("form.stack", { onsubmit }, h("h2", question), content, alert, actions);
  const element = document.body.appendChild(h("dialog", { "aria-label": question }, form));
  pageSignal().addEventListener("abort", () => element.close());
  element.showModal();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(answer);
    });
  });
}

/** Ask before doing what cannot be undone. */
export function confirmed(question, consequence, verb, action, alternatives) {
  return dialog(question, h("p", consequence), { verb, action, alternatives, look: "primary.danger" });
}

export function revealKey(whose, key) {
  const secret = h("code", key);
  const content = [
    h("p", "Copy it now: it is shown only this once."),
    h("div.secret", secret, copyButton(secret)),
  ];
  return dialog(whose, content, { verb: "Done", exit: null });
}
