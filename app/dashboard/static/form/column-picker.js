// A table's columns: which of them a job uses, and as what.

import { fill, h } from "../core/dom.js";
import { count, number } from "../core/format.js";
import { button, checkbox, labeled, menu } from "../widgets/controls.js";
import { Table, numeric } from "../widgets/table.js";
import { Columns } from "./columns.js";
import { contents, encodingMenu } from "./encodings.js";
import { withField } from "./schema.js";

export function columnPicker(dataset, spec, role, onChange) {
  const table = new Table("Columns", [], { key: ({ name }) => name, pageSize: 20 });
  const [total, choices] = [h("p.hint"), h("div.stack.column-choices")];
  const given = role === "given";
  let columns;

  function set(changed) {
    onChange((spec = changed));
    draw();
  }
  const special = (column) => [columns.target, columns.weights].includes(column);
  const usable = () =>
    columns.all.filter(
      (each) => !special(each) && (each.encoding.type !== "ignored" || columns.used.has(each)),
    );

  function tick(column) {
    const attributes = { "aria-label": `Use ${column.name}`, disabled: special(column) };
    return checkbox(
      columns.used.has(column) || special(column),
      (on) => set(columns.ticking(column, on)),
      attributes,
    );
  }
  function tickAll() {
    const all = usable().every((column) => columns.used.has(column));
    return checkbox(all, (on) => set(columns.using(on ? usable() : [])), { "aria-label": "Use all" });
  }
  function identity(column) {
    const usual = given || special(column) ? {} : columns.usual(column);
    const rule = given ? undefined : columns.rules.get(column);
    return [h("strong", column.name), h("p.note", contents(column, usual, rule))];
  }
  function readAs(column) {
    if (special(column)) return column === columns.target ? "The class" : "Counts the rows";
    const onRule = (rule) => set(columns.encoding(column, rule));
    return encodingMenu(
      column,
      columns.usual(column),
      columns.rules.get(column),
      columns.areFeatures,
      onRule,
    );
  }
  /** The upload gives the bits of default encodings only, so a column with a rule shows none. */
  const bits = (column) => (columns.used.has(column) ? (columns.rules.has(column) ? null : column.units) : 0);

  function columnMenu(label, none, offered, chosen, choose) {
    const options = [["", none], ...offered.map(({ name }) => [name, name])];
    return labeled(
      label,
      menu(options, chosen?.name ?? "", (name) => set(choose(name ? columns.find(name) : undefined))),
    );
  }
  function menus() {
    const [label, none] = given ? ["True classes", "As in training"] : ["Column to predict", "None"];
    const counts = columns.all.filter((column) => column.total && column !== columns.target);
    const dropRules = () => set(withField(spec, "encodings", undefined));
    return [
      columnMenu(label, none, columns.all, columns.target, (column) => columns.predicting(column)),
      counts.length > 0 &&
        columnMenu(
          "Weights",
          given && !dataset.weights ? "As in training" : "None: each row counts once",
          counts,
          columns.weights,
          (column) => columns.countingBy(column),
        ),
      given &&
        spec.encodings &&
        Object.keys(spec.encodings).length > 0 &&
        h("div", button("Drop this table's own encodings", dropRules, "small")),
    ];
  }
  function draw() {
    columns = new Columns(dataset, spec, role);
    // A model finds named columns by itself. Unnamed ones go by position, so they may have to be picked.
    const picked = !given || !dataset.header || columns.listed;
    const shown = [
      picked && { name: "Use", head: tickAll, cell: tick, look: "tick" },
      { name: "Column", cell: identity },
      !given && { name: "Read as", cell: readAs },
      !given && !columns.areFeatures && { ...numeric("Bits", bits), look: "numeric.optional" },
      { ...numeric("Missing", ({ missing }) => missing), look: "numeric.optional" },
    ];
    table.show(columns.all, shown.filter(Boolean));
    const purpose = columns.areFeatures ? "are features" : "are modeled";
    const use = given
      ? "The columns that the model was trained on are read as they were in training."
      : `${number(columns.used.size)} of ${count(columns.all.length, "column")} ${purpose}.`;
    fill(total, `${count(dataset.rows, "row")}. ${use}`);
    fill(choices, menus());
  }

  draw();
  return [table.element, total, choices];
}
