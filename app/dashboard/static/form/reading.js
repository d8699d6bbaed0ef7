// The options that say how to read a file, for one that was read wrongly or not at all.

import { h } from "../core/dom.js";
import { button, labeled, menu } from "../widgets/controls.js";
import { fieldEditor } from "./fields.js";
import { bodyOf, fieldsOf, withField } from "./schema.js";

export async function readingFields() {
  return fieldsOf((await bodyOf("post", "/v1/datasets")).object).filter(({ name }) => name !== "file");
}

/** `columns` are the names that the last reading found. `onRead` gets the options to read the file with. */
export function readingEditor(fields, { file, options, error }, columns, onRead) {
  const editor = (field) => {
    const change = (value) => (options = withField(options, field.name, value));
    return field.name === "missing"
      ? missingEditor(field, options.missing, columns, change)
      : single(field, options[field.name], change);
  };
  return h(
    "details.reading",
    { open: Boolean(error) || Object.keys(options).length > 0 },
    h("summary", `Say how to read ${file.name}`),
    h(
      "div.stack",
      h("div.fields", fields.map(editor)),
      h(
        "div",
        button("Read it again", () => onRead(options)),
      ),
    ),
  );
}

const single = (field, value, onChange) => fieldEditor(field, value, onChange, {});

/** The marks of a missing cell: one text for all columns, or an object of texts by column. */
function missingEditor(field, marks, columns, onChange) {
  const element = h("div.fields.wide");
  const text = { ...field, kind: "text" };
  function set(changed) {
    marks = changed;
    onChange(marks);
  }
  function byColumn(name) {
    const own = { ...text, label: `Missing in ${name}`, description: "Its marks, parted by commas." };
    return single(own, marks[name], (value) => set({ ...marks, [name]: value ?? "" }));
  }
  function choose(name) {
    if (name === "all") set(undefined);
    else if (name)
      set(marks instanceof Object ? { [columns[name]]: "", ...marks } : { [columns[name]]: marks ?? "" });
    draw();
  }
  function draw() {
    const named = marks instanceof Object;
    const choices = [
      ["", named ? "Add a column…" : "All columns"],
      ...(named ? [["all", "All columns"]] : []),
      ...columns.map((name, position) => [String(position), name]),
    ];
    element.replaceChildren(
      ...(named ? Object.keys(marks).map(byColumn) : [single(text, marks, set)]),
      labeled("Those marks apply to", menu(choices, "", choose)),
    );
  }
  draw();
  return element;
}
