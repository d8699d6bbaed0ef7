// The principal components from phase estimation, against the exact ones.

import { number } from "../core/format.js";
import { dots, plotDataOf, plane } from "../plots/plane.js";
import { BLUE, GRAY, ORANGE, axis } from "../plots/style.js";

export async function spectrum({ result, artifact }) {
  if (!result.spectrum) return null;
  const { resolution, explained_variance_ratio: found, baseline_explained_variance_ratio: exact } = result;
  const readings = {
    type: "bar",
    name: "Phase estimation",
    x0: 0,
    dx: resolution,
    y: result.spectrum,
    marker: { color: BLUE, line: { color: BLUE, width: 0.5 } },
  };
  const truth = {
    name: "Exact eigenvalues",
    x: exact,
    y: exact.map(() => 0),
    mode: "markers",
    marker: { symbol: "triangle-up", size: 11, color: ORANGE },
    cliponaxis: false,
  };
  const x = found.map((_, k) => k + 1);
  const ratios = [
    { type: "bar", name: "Classical", x, y: exact, marker: { color: GRAY } },
    {
      type: "bar",
      name: "Quantum",
      x,
      y: found,
      marker: { color: BLUE },
      error_y: { type: "constant", value: resolution, thickness: 1, color: GRAY },
    },
  ];
  const plot = await plotDataOf(artifact);
  const projected = plot && plane(plot, [dots(plot.points, () => true, "Rows", { color: BLUE })]);
  return [
    {
      name: "Spectrum",
      note: `Read to a resolution of ${number(resolution)}.`,
      figure: {
        traces: [readings, truth],
        layout: {
          xaxis: axis("Share of the variance"),
          yaxis: axis("Probability of the reading", { rangemode: "tozero" }),
        },
      },
    },
    {
      name: "Explained variance",
      note: "The error bars are the resolution.",
      figure: {
        traces: ratios,
        layout: {
          xaxis: axis("Component", { type: "category" }),
          yaxis: axis("Share of the variance"),
          hovermode: "x unified",
        },
      },
    },
    plot && { name: "Rows", figure: { ...projected, layout: { ...projected.layout, showlegend: false } } },
  ];
}
