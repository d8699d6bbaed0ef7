// A form made from a schema. Each editor takes a value, and reports the whole new one whenever it changes.

import { fill, h, uniqueId } from "../core/dom.js";
import { title } from "../core/format.js";
import { prose } from "../widgets/blocks.js";
import { menu } from "../widgets/controls.js";
import { input } from "./inputs.js";
import { expanded, fieldsOf, withField } from "./schema.js";
import { tableEditor } from "./table-editor.js";

/** Returns a function that makes the editor of any one field of an object. */
export function editorsOf(value, onChange, pointer = "") {
  return (field) => {
    const change = (inner) => onChange((value = withField(value, field.name, inner)));
    const make = { choice: choiceEditor, object: objectEditor }[field.kind] ?? plainEditor;
    return make(field, value?.[field.name], change, `${pointer}/${field.name}`);
  };
}

function frame(field, pointer, control, hint = prose(field.description ?? "")) {
  const [id, about] = [uniqueId(), uniqueId()];
  return h(
    `div.field.${field.kind}`,
    { "data-pointer": pointer },
    h("label", { for: id }, title(field.name)),
    control({ id, "aria-describedby": about }),
    h("div", { id: about }, h("p.hint", hint), h("p.fault")),
  );
}

function plainEditor(field, value, onChange, pointer) {
  return frame(field, pointer, (attributes) => input(field, value, onChange, attributes));
}

function objectEditor(field, value, onChange, pointer) {
  const editors = fieldsOf(field.object).map(editorsOf(value, onChange, pointer));
  return h("fieldset", h("legend", title(field.name)), h("div.fields", editors));
}

/** A menu of types, and under it the settings of the one that is chosen. */
function choiceEditor(field, given, onChange, pointer) {
  let value = expanded(given) ?? undefined;
  if (value?.id && field.members.has("stored")) value = { type: "stored", ...value }; // an id says as much
  // Where the description says that the default depends on other fields, the service must be left to pick it.
  const usual = field.default?.type;
  const settled = !field.description?.startsWith("By default");
  const [hint, settings] = [h("span"), h("div.settings")];

  function report(choice) {
    value = choice && settled ? { type: usual, ...choice } : choice;
    const names = Object.keys(value ?? {});
    onChange(names.length === 1 && value.type ? value.type : names.length ? value : undefined);
  }
  function choose(type) {
    const known = field.members.get(type || usual)?.properties ?? {};
    const kept = Object.entries(value ?? {}).filter(([name]) => name !== "type" && name in known);
    report(type ? { type, ...Object.fromEntries(kept) } : undefined);
    showSettings();
  }
  function showSettings() {
    const member = field.members.get(value?.type ?? usual);
    const explained = (value?.type || settled) && member?.description;
    fill(hint, prose((explained || field.description || "").split("\n\n")[0]));
    settings.replaceChildren(...(member ? memberEditors(field, member, value, report, pointer) : []));
  }

  const none = field.required
    ? "Choose…"
    : !usual
      ? "None"
      : settled
        ? `Default: ${title(usual)}`
        : "Default";
  const options = [["", none], ...[...field.members.keys()].map((type) => [type, title(type)])];
  const element = frame(
    field,
    pointer,
    (attributes) => menu(options, value?.type ?? "", choose, attributes),
    hint,
  );
  showSettings();
  element.append(settings);
  return element;
}

function memberEditors(field, member, value, onChange, pointer) {
  if (member.properties.type.const === "stored") return [tableEditor(member, value, onChange)];
  const fields = fieldsOf(member);
  if (!fields.length) return [];
  const open = fields.some(({ name, required }) => required || value?.[name] != null);
  const editors = h("div.fields", fields.map(editorsOf(value, onChange, pointer)));
  return [h("details", { open }, h("summary", `${title(field.name)} settings`), editors)];
}

/** Show each fault of a refusal under the field that it points into, and clear all others. */
export function showFaults(form, faults) {
  const fields = [...form.querySelectorAll("[data-pointer]")];
  const holder = ({ pointer }) =>
    fields.findLast(({ dataset }) => `${pointer}/`.startsWith(`${dataset.pointer}/`));
  for (const field of fields) {
    const messages = faults.filter((fault) => holder(fault) === field).map(({ message }) => message);
    fill(field.querySelector(".fault"), messages.join(" "));
    field.querySelector("[aria-describedby]").ariaInvalid = messages.length ? "true" : null;
    for (let fold = field; messages.length && (fold = fold.parentElement.closest("details"));)
      fold.open = true;
  }
}
