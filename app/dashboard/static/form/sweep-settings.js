// The parts of a sweep that belong to no field of the job: paths into a field, and the cap on QPU time.

import { h } from "../core/dom.js";
import { button } from "../widgets/controls.js";
import { fieldEditor, frame } from "./fields.js";
import { input, valueList } from "./inputs.js";
import { withField } from "./schema.js";

const PATH = {
  name: "path",
  kind: "text",
  example: "hamiltonian.ZZ",
  description: "A term, or a part of a field.",
};
const VALUES = { name: "values", kind: "value", example: [0.5, 1], description: "Parted by commas." };
const CAP = {
  name: "max_qpu_seconds",
  label: "QPU seconds for the sweep",
  kind: "value",
  description: "The most that its jobs may use together. Needed if any runs on hardware.",
};

/** Returns its `element`, and `update`, which redraws it if the draft was changed from outside. */
export function sweepSettings(draft, onChange) {
  const [body, summary] = [h("div.stack"), h("summary", "Sweep settings")];
  const element = h("details", summary, body);
  let shown, rows;

  function set(name, value) {
    draft.edit(draft.spec, withField(draft.sweep, name, value));
    shown = JSON.stringify(draft.sweep);
    onChange();
  }
  function row(entry) {
    function change(changes) {
      Object.assign(entry, changes);
      list.dataset.pointer = `/${entry.path.replaceAll(".", "/")}`;
      const begun = rows.filter(({ path, values }) => path || values.length);
      const byPath = [...Map.groupBy(begun, ({ path }) => path)];
      set(
        "grid",
        Object.fromEntries(byPath.map(([path, same]) => [path, same.flatMap(({ values }) => values)])),
      );
    }
    const path = frame(PATH, {}, (more) =>
      input(PATH, entry.path, (text) => change({ path: text ?? "" }), more),
    );
    const list = frame(VALUES, { pointer: `/${entry.path.replaceAll(".", "/")}` }, (more) =>
      valueList(VALUES, entry.values, (values) => change({ values: values ?? [] }), more),
    );
    return h("div.fields", path, list);
  }
  function update() {
    if (shown === JSON.stringify(draft.sweep)) return;
    shown = JSON.stringify(draft.sweep);
    rows = Object.entries(draft.sweep.grid ?? {}).map(([path, values]) => ({
      path,
      values: [values].flat(),
    }));
    if (rows.length || draft.sweep[CAP.name]) element.open = true;
    const list = h("div.stack", rows.map(row));
    function add() {
      rows.push({ path: "", values: [] });
      list
        .appendChild(row(rows.at(-1)))
        .querySelector("input")
        .focus();
    }
    const cap = fieldEditor(CAP, draft.sweep[CAP.name], (value) => set(CAP.name, value), {
      pointer: `/${CAP.name}`,
    });
    body.replaceChildren(list, h("div", button("Vary a single term", add, "small")), h("div.fields", cap));
  }
  return { element, update };
}
