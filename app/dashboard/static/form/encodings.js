// A column's "Read as": how its values become bits or features, and the rules that the user can choose.

import { h } from "../core/dom.js";
import { brief, title } from "../core/format.js";
import { menu } from "../widgets/controls.js";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const binsOf = ({ edges, count }) => (edges ? edges.length + 1 : (count ?? 2));

function nameOf(encoding) {
  const { type, values } = encoding;
  if (type === "binary" && values?.[0] === "") return "Tick box";
  if (type === "binary" && same(values, [1, -1])) return "Spin";
  return type === "bins" ? `${binsOf(encoding)} bins` : title(String(type));
}

/** What a column holds, as `rule` reads it. Without one, `usual` does. */
export function contents({ values, kind }, usual, rule) {
  const { type, reason, edges, values: listed = values } = rule ?? usual;
  const sort = { number: "Numbers", date: "Dates", text: "Text" }[kind];
  if (type === "ignored") return `Ignored${reason ? `: ${reason}` : ""}`;
  if (type === "number") return sort;
  if (type !== "bins")
    return listed?.length
      ? brief(listed.map((value) => (value === "" ? "(blank)" : value)).join(", "), 60)
      : sort;
  if (!edges) return `${sort}, cut into equal shares of the rows`;
  const cuts = brief(
    edges.map((edge) => (typeof edge === "number" ? +edge.toPrecision(6) : edge)).join(", "),
    60,
  );
  return `${sort}, cut ${rule ? "at" : "near"} ${cuts}`; // a job fits the usual cuts to its training rows
}

/** Pairs of a text and a rule: those that can apply to this column. */
function rulesFor({ kind, values, spellings, blanks, encoding }, isFeature) {
  const listed = encoding.values ?? values;
  const ordered = kind !== "text";
  return [
    values?.length === 2 && ["Binary", "binary"],
    values?.length > 0 && ["Category", "category"],
    values?.length > 0 && ["One hot", "one_hot"],
    ordered && ["Bins", "bins"],
    ordered && isFeature && ["Number", "number"],
    listed?.length === 2 && ["Binary, reversed", { type: "binary", values: listed.toReversed() }],
    spellings && ["Spellings apart", { type: "category", values: spellings }],
    blanks > 0 &&
      listed?.length > 0 &&
      !listed.includes("") && ["Blank as a value", { type: "category", values: ["", ...listed] }],
  ].filter(Boolean);
}

/** `onRule` gets the rule that replaces the `usual` encoding, or undefined for none. */
export function encodingMenu(column, usual, rule, isFeature, onRule) {
  const rules = new Map(
    rulesFor(column, isFeature).map(([text, each]) => [typeof each === "string" ? each : text, [text, each]]),
  );
  const chosen = rule && ([...rules].find(([, [, each]]) => same(each, rule))?.[0] ?? rule.type);
  if (chosen && !rules.has(chosen)) rules.set(chosen, [nameOf(rule), rule]);
  const options = [["", `Default: ${nameOf(usual)}`], ...[...rules].map(([key, [text]]) => [key, text])];
  const onchange = ({ target }) =>
    onRule(target.value ? { type: "bins", count: target.valueAsNumber } : "bins");
  return h(
    "div.actions",
    menu(options, chosen ?? "", (key) => onRule(rules.get(key)?.[1]), {
      "aria-label": `Encoding of ${column.name}`,
    }),
    rule?.type === "bins" &&
      h("input.short", {
        type: "number",
        min: 2,
        value: binsOf(rule),
        "aria-label": `Bins of ${column.name}`,
        onchange,
      }),
  );
}
