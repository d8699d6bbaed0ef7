// The editor of a `stored` dataset: which table, how its columns were read, and which of them to use.

import { absent, everything, get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { brief, count, number, title } from "../core/format.js";
import { checkbox, labeled, menu } from "../widgets/controls.js";
import { Table, numeric } from "../widgets/table.js";
import { expanded, fieldsOf, withField } from "./schema.js";

const ENCODINGS = ["binary", "category", "one_hot", "bins", "number"];

export function tableEditor(member, value, onChange) {
  const [chooser, details] = [h("div"), h("div.stack")];
  const labels = fieldsOf(member).some(({ name }) => name === "target");

  async function show(spec) {
    const dataset = spec.id && (await get(`v1/datasets/${encodeURIComponent(spec.id)}`).catch(absent));
    details.replaceChildren(...(dataset ? columnPicker(dataset, spec, onChange, labels) : []));
  }
  function choose(id) {
    const spec = { type: "stored", ...(id && { id }) };
    onChange(spec);
    show(spec);
  }
  everything("v1/datasets").then((datasets) => {
    const options = datasets.map(({ id, name, rows }) => [id, `${brief(name, 50)} (${count(rows, "row")})`]);
    fill(chooser, labeled("Table", menu([["", "Choose an uploaded table"], ...options], value?.id, choose)));
  });
  show(value ?? {});
  return h("div.stack.stored", chooser, details);
}

/** What a column holds, as far as the upload tells. */
function contents({ encoding, values, kind }) {
  if (encoding.type === "ignored") return `Ignored: ${encoding.reason}`;
  const listed = encoding.values ?? values;
  if (encoding.edges) return `Cut at ${encoding.edges.map((edge) => +edge.toPrecision(6)).join(", ")}`;
  return listed ? brief(listed.join(", "), 60) : { number: "Numbers", text: "Text" }[kind];
}

function columnPicker(dataset, spec, onChange, labels) {
  const { columns } = dataset;
  const find = (given) => columns.find(({ name }) => name === given) ?? columns[given];
  const usable = columns.filter(({ encoding }) => encoding.type !== "ignored");
  const chosen = () => new Set(Array.isArray(spec.columns) ? spec.columns.map(find).filter(Boolean) : usable);
  const override = (column) => expanded(spec.encodings?.[column.name]);
  const total = h("p.hint");

  function set(name, value) {
    onChange((spec = withField(spec, name, value)));
    draw();
  }
  function use(picked) {
    const usual = picked.length === usable.length && picked.every((column, i) => column === usable[i]);
    set("columns", usual ? undefined : picked.map(({ name }) => name));
  }
  function toggle(column, on) {
    const now = chosen();
    use(columns.filter((each) => (each === column ? on : now.has(each))));
  }
  function encode(column, encoding) {
    const encodings = withField(spec.encodings, column.name, encoding);
    set("encodings", Object.keys(encodings).length ? encodings : undefined);
  }
  function encodingMenu(column) {
    const asked = override(column);
    const options = [
      ["", title(column.encoding.type)],
      ...ENCODINGS.map((type) => [type, `Use ${title(type).toLowerCase()}`]),
    ];
    const choose = (type) => encode(column, type || undefined);
    const onchange = ({ target }) => encode(column, { type: "bins", count: target.valueAsNumber || 2 });
    const bins = {
      type: "number",
      min: 2,
      value: asked?.count ?? 2,
      "aria-label": `Bins of ${column.name}`,
      onchange,
    };
    return h(
      "div.actions",
      menu(options, asked?.type ?? "", choose, { "aria-label": `Encoding of ${column.name}` }),
      asked?.type === "bins" && h("input.short", bins),
    );
  }
  function draw() {
    const [now, target] = [chosen(), find(spec.target)];
    const tick = (column) =>
      checkbox(now.has(column) || column === target, (on) => toggle(column, on), {
        "aria-label": `Use ${column.name}`,
        disabled: column === target,
      });
    const all = () =>
      checkbox(
        usable.every((c) => now.has(c)),
        (on) => use(on ? usable : []),
        { "aria-label": "Use all" },
      );
    table.show(columns, [
      { name: "Use", head: all, cell: tick, look: "tick" },
      { name: "Column", cell: ({ name }) => h("strong", name) },
      { name: "Holds", cell: contents },
      { name: "Read as", cell: encodingMenu },
      numeric("Bits", (column) => (override(column) || target ? null : column.units)),
      numeric("Missing", ({ missing }) => missing),
    ]);
    fill(
      total,
      `${count(dataset.rows, "row")}; ${number(now.size)} of ${count(columns.length, "column")} in use. `,
      "Classifiers, k-means and PCA take numbers as they are, and not as bits.",
    );
  }

  const table = new Table("Columns", [], { key: ({ name }) => name, pageSize: 20 });
  const targets = [["", "None: model whole rows"], ...columns.map(({ name }) => [name, name])];
  const target = menu(targets, find(spec.target)?.name ?? "", (name) => set("target", name || undefined));
  draw();
  const notes = h(
    "ul.hint",
    dataset.notes.map((note) => h("li", note)),
  );
  return [notes, table.element, total, ...(labels ? [labeled("Column to predict", target)] : [])];
}
