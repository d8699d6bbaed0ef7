// Rows as points in a plane, from a learner's artifact plot.json.

import { brief } from "../core/format.js";
import { escapeHtml } from "./plot.js";
import { axis } from "./style.js";

export const HEIGHT = 380;

/** A label for a value. A number gets its noun, as in "Class 2". */
export const named = (kind, name) => escapeHtml(/^-?\d+$/.test(name) ? `${kind} ${name}` : brief(name, 30));

export async function plotDataOf(artifact) {
  const file = await artifact("plot.json");
  return file && JSON.parse(await file.text());
}

export function plane({ axes }, traces) {
  const [xaxis, yaxis] = axes.map(({ name, low, high }) =>
    axis(named("Feature", name), { range: [low, high], showgrid: false, mirror: true }),
  );
  return {
    traces,
    layout: { xaxis, yaxis, showlegend: true, legend: { itemsizing: "constant" } },
    height: HEIGHT,
  };
}

export function dots({ x, y }, wanted, name, marker) {
  const size = x.length > 500 ? 4 : 7;
  const [chosenX, chosenY] = [x, y].map((along) => along.filter((_, i) => wanted(i)));
  return {
    x: chosenX,
    y: chosenY,
    name,
    mode: "markers",
    marker: { size, line: { color: "#fff", width: 0.6 }, ...marker },
    hovertemplate: "%{x:.4~g}, %{y:.4~g}",
  };
}
