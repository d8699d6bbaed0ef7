// A column's "Read as": how its values become bits or features, and the rules that the user can choose.

import { h } from "../core/dom.js";
import { brief, cellText, title } from "../core/format.js";
import { menu } from "../widgets/controls.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const listOf = (items, write) => brief(items.map(write).join(", "), 60);
const binsOf = ({ edges, count }) => (edges ? edges.length + 1 : (count ?? 2));

function nameOf(encoding) {
  const { type, values } = encoding;
  if (type === "binary" && values?.[0] === "") return "Tick box";
  if (type === "binary" && same(values, [1, -1])) return "Spin";
  return type === "bins" ? `${binsOf(encoding)} bins` : title(String(type));
}

/** What a column holds, as `rule` reads it. Without one, `usual` does. */
export function contents(column, usual, rule) {
  const { type, reason, edges, values = column.values } = rule ?? usual;
  const kind = { number: "Numbers", date: "Dates", text: "Text" }[column.kind];
  if (type === "ignored") return reason ? `Ignored: ${reason}` : "Ignored";
  if (type === "bins" && !edges) return `${kind}, cut into equal shares of the rows`;
  if (type === "bins") {
    const cuts = listOf(edges, (edge) => (typeof edge === "number" ? +edge.toPrecision(6) : edge));
    return `${kind}, cut ${rule ? "at" : "near"} ${cuts}`; // a job fits the usual cuts to its training rows
  }
  if (type === "number" || !values?.length) return kind;
  return listOf(values, cellText);
}

/** The rules that can apply to a column, each as its `key` in the menu, its `text` and the `rule` itself. */
function rulesFor({ kind, values, spellings, blanks, encoding }, isFeature) {
  const listed = encoding.values ?? values ?? [];
  const plain = (type) => ({ key: type, text: title(type), rule: type });
  const listing = (text, type, values) => ({ key: text, text, rule: { type, values } });
  const blankIsGap = blanks > 0 && listed.length > 0 && !listed.includes("");
  return [
    listed.length === 2 && plain("binary"),
    listed.length > 0 && plain("category"),
    listed.length > 0 && plain("one_hot"),
    kind !== "text" && plain("bins"),
    kind !== "text" && isFeature && plain("number"),
    listed.length === 2 && listing("Binary, reversed", "binary", listed.toReversed()),
    spellings && listing("Spellings apart", "category", spellings),
    blankIsGap && listing("Blank as a value", "category", ["", ...listed]),
    listed.includes("") && values?.length > 0 && listing("Blank as missing", "category", values),
  ].filter(Boolean);
}

function binsInput({ name }, rule, onRule) {
  const onchange = ({ target }) =>
    onRule(target.value ? { type: "bins", count: target.valueAsNumber } : "bins");
  return h("input.short", {
    type: "number",
    min: 2,
    value: binsOf(rule),
    "aria-label": `Bins of ${name}`,
    onchange,
  });
}

/** `onRule` gets the rule that replaces the `usual` encoding, or undefined for none. */
export function encodingMenu(column, usual, rule, isFeature, onRule) {
  const offered = rulesFor(column, isFeature);
  const chosen = offered.find((each) => same(each.rule, rule))?.key ?? rule?.type ?? "";
  if (chosen && !offered.some(({ key }) => key === chosen))
    offered.push({ key: chosen, text: nameOf(rule), rule });
  const options = [["", `Default: ${nameOf(usual)}`], ...offered.map(({ key, text }) => [key, text])];
  const choose = (chosenKey) => onRule(offered.find(({ key }) => key === chosenKey)?.rule);
  return h(
    "div.actions",
    menu(options, chosen, choose, { "aria-label": `Encoding of ${column.name}` }),
    rule?.type === "bins" && binsInput(column, rule, onRule),
  );
}
