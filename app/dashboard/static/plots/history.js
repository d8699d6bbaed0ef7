// A job's metrics by iteration. However long it ran, a curve has a bounded number of points.

import { get } from "../core/api.js";
import { title } from "../core/format.js";
import { checkbox, labeled, menu } from "../widgets/controls.js";
import { axis } from "./style.js";

const POINTS = 1000;
const MOST_POINTS = 10_000;

/** Rows spread over the whole run and, if the user has zoomed in on `range`, as many again within it. */
export async function history(job, range) {
  const path = `v1/jobs/${job.id}/metrics`;
  const { data: rows } = await get(path, { points: POINTS });
  const last = rows.at(-1)?.iteration ?? 0;
  if (!range || last <= POINTS) return rows;
  const [after, until] = [Math.max(0, Math.floor(range[0]) - 1), Math.min(last, Math.ceil(range[1]))];
  if (until <= after) return rows;
  const [span, rest] = [until - after, last - after];
  const points = span > 2 * POINTS && Math.min(MOST_POINTS, Math.ceil((POINTS * rest) / span));
  const limit = points ? Math.ceil((points * span) / rest) + 1 : span;
  const { data: near } = await get(path, { after, points, limit });
  const end = near.at(-1)?.iteration ?? after;
  return [
    ...rows.filter((row) => row.iteration <= after),
    ...near,
    ...rows.filter((row) => row.iteration > end),
  ];
}

/** The names of the numbers that the rows hold. */
export function seriesOf(rows) {
  const names = new Set();
  for (const row of rows) for (const name in row) if (typeof row[name] === "number") names.add(name);
  names.delete("iteration");
  return [...names];
}

export function curve(rows, series, name, line = {}) {
  return {
    name,
    x: rows.map((row) => row.iteration),
    y: rows.map((row) => row[series] ?? null),
    mode: rows.length > 40 ? "lines" : "lines+markers",
    line: { width: 2, ...line },
    marker: { size: 5 },
    yhoverformat: ".7~g",
  };
}

/** Whether the values are positive and span orders of magnitude. */
export function wantsLogarithm(values) {
  const known = values.filter((value) => value != null);
  const least = known.reduce((a, b) => Math.min(a, b), Infinity);
  return least > 0 && known.some((value) => value > 100 * least);
}

/** A logarithmic axis with ticks at powers of ten, and also at 2 and 5 if it spans at most two decades. */
export function logarithmicScale(values) {
  const positive = values.filter((value) => value > 0);
  const decades = Math.log10(Math.max(...positive) / Math.min(...positive));
  const dtick = decades > 2 ? Math.ceil(decades / 6) : decades > 0.7 ? "D2" : undefined;
  return { type: "log", minorloglabels: "complete", dtick };
}

/** Which quantity is shown, and on what scale. `onChange` gets both; a null scale is left to the data. */
export function curveControls(available, series, logarithmic, onChange) {
  const options = available.map((name) => [name, title(name)]);
  const choose = (name) => onChange({ series: name, logarithmic: null });
  const scale = checkbox(logarithmic, (on) => onChange({ series, logarithmic: on }));
  return [menu(options, series, choose, { "aria-label": "Quantity" }), labeled("Log", scale)];
}

export function overIterations(traces, label, { logarithmic, onZoom }) {
  const few = traces.every(({ x }) => !(x.at(-1) > 8));
  const scale = logarithmic ? logarithmicScale(traces.flatMap(({ y }) => y)) : { type: "linear" };
  const layout = {
    xaxis: axis("Iteration", { tickformat: ",d", ...(few && { dtick: 1 }) }),
    yaxis: axis(label, { ...scale, uirevision: `${label} ${scale.type}` }),
    hovermode: "x unified",
    showlegend: traces.length > 1,
  };
  return { traces, layout, onZoom };
}
