// A figure of a sweep over its grid: a heat map over two settings, or a curve over one.

import { brief, number, title } from "../core/format.js";
import { logarithmicScale, wantsLogarithm } from "./history.js";
import { escapeHtml } from "./plot.js";
import { axis, colorbar } from "./style.js";

const LABELED_CELLS = 100;

/** A setting's values stand at 0, 1, 2, …: numbers in ascending order, and others as the grid lists them. */
function dimension(grid, path) {
  const values = [...new Map(grid[path].map((value) => [JSON.stringify(value), value])).values()];
  const numbers = values.every((value) => typeof value === "number") && values.sort((a, b) => a - b);
  const places = new Map(values.map((value, i) => [JSON.stringify(value), i]));
  const tickvals = [...values.keys()].filter((i) => i % Math.ceil(values.length / 20) === 0);
  return {
    path,
    numbers,
    labels: values.map((value) => escapeHtml(brief(value, 30))),
    place: (row) => places.get(JSON.stringify(row.settings[path])),
    axis: axis(escapeHtml(path), {
      tickvals,
      ticktext: tickvals.map((i) => escapeHtml(brief(values[i], 30))),
      showgrid: false,
    }),
  };
}

export function landscape(grid, rows, { by, goal, x, y, onRow }) {
  const [across, up] = [dimension(grid, x), y && dimension(grid, y)];
  const cells = (up?.labels ?? [""]).map(() => across.labels.map(() => null));
  const sign = { min: 1, max: -1 }[goal] ?? 0; // without a goal, a cell keeps its first row
  for (const row of rows.filter(({ mean }) => by in mean)) {
    const [line, place] = [cells[up?.place(row) ?? 0], across.place(row)];
    if (!line[place] || sign * row.mean[by] < sign * line[place].mean[by]) line[place] = row;
  }
  function onClick(point) {
    const row = up ? cells[point.y][point.x] : cells[0][point.pointIndex];
    if (row) onRow(row);
  }
  const values = cells.map((line) => line.map((row) => row?.mean[by] ?? null));
  const figure = up ? heatMap(values, by, across, up, sign) : line(values[0], cells[0], by, across);
  return { ...figure, onClick, height: 380 };
}

/** The color scale: logarithmic in 1 − fidelity, or in any figure that spans orders of magnitude. */
function coloring(values, by) {
  const gaps = values.map((value) => (value === null ? null : Math.max(1 - value, 1e-16)));
  if (by.endsWith("fidelity") && wantsLogarithm(gaps)) {
    return {
      scale: (value) => -Math.log10(Math.max(1 - value, 1e-16)),
      label: `−log₁₀ (1 − ${title(by).toLowerCase()})`,
    };
  }
  return wantsLogarithm(values)
    ? { scale: Math.log10, label: `log₁₀ ${title(by)}` }
    : { scale: Number, label: title(by) };
}

function heatMap(values, by, across, up, sign) {
  const { scale, label } = coloring(values.flat(), by);
  const trace = {
    type: "heatmap",
    z: values.map((line) => line.map((value) => (value === null ? null : scale(value)))),
    text: values.map((line) => line.map((value) => (value === null ? "" : number(value)))),
    customdata: up.labels.map((above) => across.labels.map((beside) => `${beside}, ${above}`)),
    texttemplate: values.flat().length <= LABELED_CELLS ? "%{text}" : "",
    hovertemplate: "%{text} at %{customdata}<extra></extra>",
    hoverongaps: false,
    colorscale: "Viridis",
    reversescale: sign > 0,
    colorbar: colorbar(escapeHtml(label)),
    xgap: 2,
    ygap: 2,
  };
  return { traces: [trace], layout: { xaxis: across.axis, yaxis: up.axis } };
}

/** Numbers are placed by their size and joined. Other settings have no order, so their points stand alone. */
function line(values, rows, by, { path, numbers, axis: categories }) {
  const spread = { type: "data", array: rows.map((row) => row?.std[by] ?? 0), thickness: 1 };
  const trace = {
    x: numbers || [...values.keys()],
    y: values,
    error_y: spread,
    mode: numbers ? "lines+markers" : "markers",
    hovertemplate: "%{y:.6~g}<extra></extra>",
  };
  const scaled = (text, all) => axis(escapeHtml(text), wantsLogarithm(all) && logarithmicScale(all));
  return {
    traces: [trace],
    layout: { xaxis: numbers ? scaled(path, numbers) : categories, yaxis: scaled(title(by), values) },
  };
}
