// A form made from a schema. Each editor takes a value, and reports the whole new one whenever it changes.
//
// An editor's `place` has the field's `pointer` in the spec, whether it `mayVary`, and the job's `tables`.

import { fill, h, uniqueId } from "../core/dom.js";
import { title } from "../core/format.js";
import { prose } from "../widgets/blocks.js";
import { button, menu } from "../widgets/controls.js";
import { input, valueList } from "./inputs.js";
import { expanded, fieldsOf, shortened, withField } from "./schema.js";
import { firstOf, several, valuesOf } from "./variation.js";

const inside = (place, step) => ({ ...place, pointer: `${place.pointer}/${step}` });
const labelOf = (field) => field.label ?? title(field.name);

/** Returns a function that makes the editor of any one field of an object. */
export function editorsOf(value, onChange, place = { pointer: "" }) {
  return (field) => {
    const change = (inner) => onChange((value = withField(value, field.name, inner)));
    return fieldEditor(field, value?.[field.name], change, inside(place, field.name));
  };
}

/** Where a field may vary, a button switches between the editor of one value and that of several. */
export function fieldEditor(field, value, onChange, place) {
  const element = h("div.editor");
  const report = (changed) => onChange((value = changed));
  function toggle() {
    report(valuesOf(value) ? firstOf(value) : several([firstOf(value) ?? defaultOf(field)]));
    draw();
    element.querySelector("input, select, textarea")?.focus();
  }
  function draw() {
    const varied = Boolean(valuesOf(value));
    const text = ["Vary", h("span.unseen", ` ${labelOf(field)}`)];
    const action =
      place.mayVary && button(text, toggle, "small.quiet.vary", { "aria-pressed": String(varied) });
    element.replaceChildren(
      (varied ? variedEditor : editorOfOne(field))({ ...field, action }, value, report, place),
    );
  }
  draw();
  return element;
}

function editorOfOne({ kind }) {
  return { choice: choiceEditor, object: objectEditor }[kind] ?? plainEditor;
}

/** A field's default, written out, since a sweep's grid cannot leave a field out. */
function defaultOf(field) {
  return (field.kind === "choice" ? field.default?.type : field.default) ?? null;
}

/** A field's label with its `action`, the control, and below them its description and its faults. */
export function frame(field, { pointer }, control, hint = prose(field.description ?? "")) {
  const [id, about] = [uniqueId(), uniqueId()];
  return h(
    `div.field.${field.kind}`,
    { "data-pointer": pointer },
    h("div.title", h("label", { for: id }, labelOf(field)), field.action),
    control({ id, "aria-describedby": about }),
    h("div.about", { id: about }, h("p.hint", hint), h("p.fault")),
  );
}

function plainEditor(field, value, onChange, place) {
  return frame(field, place, (attributes) => input(field, value, onChange, attributes));
}

function objectEditor(field, value, onChange, place) {
  const editors = fieldsOf(field.object).map(editorsOf(value, onChange, place));
  return h("fieldset", h("legend", labelOf(field)), h("div.fields", editors));
}

/** Numbers are one list, separated by commas. Any other field has an editor for each of its values. */
function variedEditor(field, value, onChange, place) {
  let values = valuesOf(value);
  const report = (changed) => onChange(several((values = changed)));
  if (field.kind === "value") {
    const known = values.length === 1 && values[0] === null ? [] : values;
    const control = (attributes) =>
      valueList({ example: [1, 2, 4] }, known, (list) => report(list ?? []), attributes);
    return frame(field, place, control, ["Values, separated by commas. ", prose(field.description ?? "")]);
  }
  const list = h("div.stack");
  function resize(changed) {
    report(changed);
    draw();
    [...list.querySelectorAll(":scope > .field > :is(input, select, textarea)")].at(-1)?.focus();
  }
  function item(each, position) {
    const text = ["Remove", h("span.unseen", ` value ${position + 1}`)];
    const action =
      values.length > 1 && button(text, () => resize(values.toSpliced(position, 1)), "small.quiet");
    const numbered = { ...field, label: `Value ${position + 1}`, description: "", action };
    const change = (changed) => report(values.with(position, changed ?? defaultOf(field)));
    return editorOfOne(field)(numbered, each, change, { ...inside(place, position), mayVary: false });
  }
  const draw = () => list.replaceChildren(...values.map(item));
  const add = button("Add a value", () => resize([...values, values.at(-1) ?? defaultOf(field)]), "small");
  draw();
  return frame({ ...field, kind: "varied" }, place, () => h("div.values", list, h("div", add)));
}

/** A menu of types, and under it the settings of the one that is chosen. */
function choiceEditor(field, given, onChange, place) {
  let value = expanded(given) ?? undefined;
  if (value?.id && field.members.has("stored")) value = { type: "stored", ...value }; // an id implies this type
  if (value && field.members.has("varqite")) value = { type: "varqite", ...value }; // as do VarQITE's fields
  // Where the default depends on other fields, the service must be left to pick it.
  const usual = field.default?.type;
  const fixedDefault = !field.defaultVaries;
  const [hint, settings] = [h("span"), h("div.settings")];

  function report(choice) {
    value = choice && fixedDefault ? { type: usual, ...choice } : choice;
    onChange(Object.keys(value ?? {}).length ? shortened(value) : undefined);
  }
  function choose(type) {
    // Settings stay if they mean the same: `columns` is a number for bars and stripes, and a list for a table.
    const [before, after] = [value?.type ?? usual, type].map((each) => kindsOf(field.members.get(each)));
    const kept = Object.entries(value ?? {}).filter(
      ([name]) => after.has(name) && after.get(name) === before.get(name),
    );
    report(type ? { type, ...Object.fromEntries(kept) } : undefined);
    showSettings();
  }
  function showSettings() {
    const member = field.members.get(value?.type ?? usual);
    const explained = (value?.type || fixedDefault) && member?.description;
    fill(hint, prose((explained || field.description || "").split("\n\n")[0]));
    settings.replaceChildren(...(member ? memberEditors(field, member, value, report, place) : []));
  }

  const unchosen = !fixedDefault ? "Default" : usual ? `Default: ${title(usual)}` : "None";
  const none = field.required ? "Choose…" : unchosen;
  const options = [["", none], ...[...field.members.keys()].map((type) => [type, title(type)])];
  const element = frame(
    field,
    place,
    (attributes) => menu(options, value?.type ?? "", choose, attributes),
    hint,
  );
  showSettings();
  element.append(settings);
  return element;
}

function kindsOf(member) {
  return new Map(member ? fieldsOf(member).map(({ name, kind }) => [name, kind]) : []);
}

function memberEditors(field, member, value, onChange, place) {
  if (member.properties.type.const === "stored") return [place.tables.editor(value, onChange, place.pointer)];
  const fields = fieldsOf(member);
  if (member.properties.type.const === "measurements") {
    // The upload and the fields edit one value, so each starts from what the other has last reported.
    const change = (name) => (inner) => onChange((value = withField(value, name, inner)));
    const editor = (each) => fieldEditor(each, value[each.name], change(each.name), inside(place, each.name));
    const others = fields.filter(({ name }) => name !== "id" && !(name === "counts" && value.id));
    const upload = place.tables.editor(value, ({ id }) => change("id")(id), place.pointer);
    return [h("div.stack", upload, h("div.fields", others.map(editor)))];
  }
  if (!fields.length) return [];
  const open = fields.some(({ name, required }) => required || value?.[name] != null);
  const editors = h("div.fields", fields.map(editorsOf(value, onChange, place)));
  return [h("details", { open }, h("summary", `${labelOf(field)} settings`), editors)];
}
