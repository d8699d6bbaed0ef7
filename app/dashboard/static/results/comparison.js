// Models against one another: those of a `compare` job, or a trained one and its baselines.

import { h } from "../core/dom.js";
import { standardError } from "../core/figures.js";
import { count, number, title, withError } from "../core/format.js";
import { escapeHtml } from "../plots/plot.js";
import { BLUE, GRAY, ORANGE, axis } from "../plots/style.js";
import { numeric } from "../widgets/table.js";

/** A model is off the scale if it is this many times further below the winner than those above it reach. */
const OUTLIER_FACTOR = 5;
/** In nats. Models that are all but equal do not shrink the scale below this. */
const LEAST_REACH = 0.01;
const KINDS = [
  { name: "Quantum", quantum: true, color: ORANGE, symbol: "diamond" },
  { name: "Classical", quantum: false, color: BLUE, symbol: "circle" },
];
/** The rows that a model is scored on, by the prefix of their figures, the most telling first. */
const PARTS = { test_: "test", validation_: "validation", "": "training" };

const scoreOf = (figures, name) => withError(figures[name], standardError(figures, name));
const differenceOf = (row) => withError(row.difference, row.difference_error);

/** The lowest difference that the axis shows, as in the client's plot (qbm_client/plots/comparison.py). */
function leftEdge(rows) {
  let reach = LEAST_REACH;
  for (const [shown, row] of rows.toSorted((a, b) => b.difference - a.difference).entries()) {
    if (shown >= Math.max(2, rows.length / 2) && -row.difference > OUTLIER_FACTOR * reach) break;
    reach = Math.max(reach, Math.abs(row.difference) + row.difference_error);
  }
  return -1.15 * reach;
}

function differences(rows) {
  const left = leftEdge(rows);
  const right = Math.max(...rows.map((row) => row.difference + row.difference_error));
  const off = (row) => row.difference < left;
  const traces = KINDS.map(({ name, quantum, color, symbol }) => {
    const own = rows.filter((row) => row.quantum === quantum);
    return {
      name,
      mode: "markers+text",
      x: own.map((row) => Math.max(row.difference, left)),
      y: own.map((row) => rows.indexOf(row)),
      error_x: { array: own.map((row) => (off(row) ? null : row.difference_error)), thickness: 1.5, color },
      marker: { color, size: 10, symbol: own.map((row) => (off(row) ? "triangle-left" : symbol)) },
      text: own.map((row) => (off(row) ? ` ${differenceOf(row)}` : "")),
      textposition: "middle right",
      hovertext: own.map((row) => `${escapeHtml(row.name)}: ${differenceOf(row)}`),
      hoverinfo: "text",
    };
  });
  const separator = innerWidth < 640 ? "<br>" : ", ";
  const label = ({ name, parameters }) =>
    `${escapeHtml(name).replace(", ", separator)}<br>${count(parameters, "parameter")}`;
  const margin = 0.05 * (right - left);
  const layout = {
    xaxis: axis("Nats per test row", {
      range: [left - margin, right + margin],
      zeroline: true,
      zerolinecolor: GRAY,
    }),
    yaxis: {
      range: [rows.length - 0.5, -0.5],
      tickvals: [...rows.keys()],
      ticktext: rows.map(label),
      tickfont: { size: 11 },
      showgrid: false,
    },
    showlegend: true,
  };
  return { traces, layout, height: 130 + (innerWidth < 640 ? 56 : 42) * rows.length };
}

export function comparison({ result: { comparison: rows, winner } }) {
  if (!rows) return null;
  const named = ({ name }) => (name === winner ? [h("strong", name), " (winner)"] : name);
  const optional = (column) => ({ ...column, look: "numeric.optional" });
  const columns = [
    { name: "Model", cell: named },
    numeric("Parameters", (row) => row.parameters),
    { ...numeric("Difference", (row) => row.difference), cell: differenceOf, look: "numeric.wrapping" },
    optional({
      ...numeric("Test log-likelihood", (row) => row.test_log_likelihood),
      cell: (row) => scoreOf(row, "test_log_likelihood"),
    }),
    "test_accuracy" in rows[0] && optional(numeric("Test accuracy", (row) => row.test_accuracy)),
    optional(numeric("Validation", (row) => row.validation_log_likelihood)),
    { name: "Method", cell: (row) => title(row.method), look: "optional" },
  ];
  return [
    {
      name: "Difference from the winner",
      wide: true,
      note: "In log-likelihood, paired row by row, with one standard error. An arrow marks a model that is off the scale.",
      figure: differences(rows),
    },
    {
      name: "Models",
      wide: true,
      note: "Ranked on validation rows, so another model may be ahead on the test rows. The panels below are the winner's.",
      table: { columns: columns.filter(Boolean), rows, pageSize: 60 },
    },
  ];
}

/** A trained model's score beside those of its classical twin and of independent columns. */
export function baselines({ baselines, metrics, parameters }) {
  if (!baselines) return null;
  const part = Object.keys(PARTS).find((prefix) => `${prefix}log_likelihood` in baselines.independent);
  const rows = [
    { ...metrics, parameters, name: h("strong", "This model") },
    { ...baselines.classical, name: "Classical twin" },
    { ...baselines.independent, name: "Independent columns" },
  ];
  const columns = [
    { name: "Model", cell: ({ name }) => name },
    { name: "Parameters", cell: (row) => number(row.parameters), look: "numeric" },
    { name: "Log-likelihood", cell: (row) => scoreOf(row, `${part}log_likelihood`), look: "numeric" },
    `${part}accuracy` in metrics && {
      name: "Accuracy",
      cell: (row) => number(row[`${part}accuracy`]),
      look: "numeric",
    },
  ];
  const notes = [
    `In nats per ${PARTS[part]} row. Higher is better.`,
    !part && "Training rows flatter the larger model: set a test fraction for a fair score.",
    baselines.classical.error && `The twin has no score. ${baselines.classical.error}`,
  ];
  return {
    name: "Against the baselines",
    wide: true,
    note: notes.filter(Boolean).join(" "),
    table: { columns: columns.filter(Boolean), rows },
  };
}
