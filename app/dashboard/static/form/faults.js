// A refusal's faults, shown at the fields that they point into.

import { fill } from "../core/dom.js";

const fieldsIn = (form) => [...form.querySelectorAll("[data-pointer]")];

/** The innermost field of the form that a pointer leads into. */
export function fieldAt(form, pointer) {
  return fieldsIn(form).findLast(({ dataset }) => `${pointer}/`.startsWith(`${dataset.pointer}/`));
}

function unfold(field) {
  for (let fold = field; (fold = fold.parentElement.closest("details"));) fold.open = true;
}

/** Show each fault under its field, and clear all others. */
export function showFaults(form, faults) {
  const byField = Map.groupBy(faults, ({ pointer }) => fieldAt(form, pointer));
  for (const field of fieldsIn(form)) {
    const messages = byField.get(field)?.map(({ message }) => message);
    fill(field.querySelector(":scope > .about > .fault"), messages?.join(" "));
    const control = field.querySelector(":scope > [aria-describedby]");
    if (control) control.ariaInvalid = messages ? "true" : null;
    if (messages) unfold(field);
  }
}

/** Bring the control that a pointer leads to into view, and focus it. */
export function reveal(form, pointer) {
  const field = fieldAt(form, pointer);
  unfold(field);
  const table = pointer.endsWith("/id") && field.querySelector("[name=id]");
  const control = table || field.querySelector("input, select, textarea");
  control.scrollIntoView({ block: "center" });
  control.focus();
}
