// Bar charts over bit strings, labeled with the values of the table that the bits stand for.

import { brief } from "../core/format.js";
import { escapeHtml } from "./plot.js";
import { GRAY, MONOSPACE, axis } from "./style.js";

const SEPARATOR = " · ";
const LINE_PIXELS = 14;
const BARS_PIXELS = 460;
const MOST_STRINGS = 32;
const MOST_ROWS = 16;

/** Whether the values say more than the bits do. A table of zeros and ones reads best as bit strings. */
function inWords(columns) {
  return columns.some(({ values }) => [...values].some(([bits, value]) => bits !== value));
}

function valuesOf(string, columns) {
  return columns.map(({ start, width, values }) => values.get(string.slice(start, start + width)));
}

/** A row's values, broken into lines that leave room for the bars. */
function wrapped(values) {
  const [lines, characters] = [[], innerWidth < 1000 ? 26 : 52];
  for (const value of values.map((each) => brief(each, characters))) {
    const longer = lines.at(-1) + SEPARATOR + value;
    if (lines.length && longer.length <= characters) lines[lines.length - 1] = longer;
    else lines.push(value);
  }
  return lines;
}

function rowPixels(strings, columns) {
  return 10 + LINE_PIXELS * Math.max(...strings.map((string) => wrapped(valuesOf(string, columns)).length));
}

/** As many of these strings as one chart has room for, from the first. */
export function fitting(strings, columns) {
  if (!inWords(columns)) return strings.slice(0, MOST_STRINGS);
  const first = strings.slice(0, MOST_ROWS);
  return first.slice(0, Math.max(4, Math.floor(BARS_PIXELS / rowPixels(first, columns))));
}

/** A sentence that says how to read the labels, or nothing if the bits have no names. */
export function labelKey(columns) {
  const names = columns.map(({ name }) => name);
  if (inWords(columns)) return `Each label gives ${brief(names.join(SEPARATOR), 500)}.`;
  return names.length ? `The bits are ${brief(names.join(", "), 140)}.` : "";
}

/** Each series has a `name`, a `color`, a value for each string in `values`, and optionally their `errors`. */
export function bars(strings, series, columns, label = "Probability") {
  const horizontal = inWords(columns);
  const [across, along] = horizontal ? ["y", "x"] : ["x", "y"];
  const rows = horizontal && strings.map((string) => valuesOf(string, columns));
  const labels = horizontal ? rows.map((values) => escapeHtml(values.join(SEPARATOR))) : strings;
  const traces = series.map(({ name, color, values, errors }) => ({
    type: "bar",
    orientation: horizontal ? "h" : "v",
    name,
    marker: { color },
    [across]: labels,
    [along]: values,
    [`error_${along}`]: errors && { array: errors, thickness: 1, width: 2, color: GRAY },
    [`${along}hoverformat`]: ".4~g",
  }));
  const layout = {
    [`${across}axis`]: horizontal ? rowAxis(labels, rows) : stringAxis(strings),
    [`${along}axis`]: axis(label, { showgrid: true }),
    bargap: 0.25,
    hovermode: `${across} unified`,
  };
  return {
    traces,
    layout,
    height: horizontal && Math.max(290, 100 + rows.length * rowPixels(strings, columns)),
  };
}

function stringAxis(strings) {
  const tickfont = { family: MONOSPACE, size: 10 };
  return axis("Bit string", {
    type: "category",
    tickfont,
    tickangle: strings.length > 8 ? -90 : 0,
    dtick: 1,
  });
}

function rowAxis(labels, rows) {
  const ticktext = rows.map((values) => wrapped(values).map(escapeHtml).join("<br>"));
  const ticks = { tickvals: [...labels.keys()], ticktext, tickfont: { size: 11 } };
  return { type: "category", autorange: "reversed", showgrid: false, ...ticks };
}
