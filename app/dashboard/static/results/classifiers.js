// A classifier's decision regions beside its classical baseline's, and its kernel.

import { percent } from "../core/format.js";
import { HEIGHT, dots, plotDataOf, named, plane } from "../plots/plane.js";
import { axis, color, colorbar, translucent } from "../plots/style.js";

export async function classifier({ result, artifact }) {
  const plot = result.classes && (await plotDataOf(artifact));
  return plot && [...regions(plot, result.metrics), plot.kernel && kernel(plot)];
}

function regions(plot, metrics) {
  const { axes, points, classes } = plot;
  const names = classes.map((value) => named("Class", value));
  const examples = names.flatMap((name, k) => [
    dots(points, (i) => points.class[i] === k && !points.test[i], name, { color: color(k) }),
    dots(points, (i) => points.class[i] === k && points.test[i], `${name}, test`, {
      color: color(k),
      symbol: "diamond",
      line: { color: "#1a2030", width: 0.8 },
    }),
  ]);
  const colorscale = names.flatMap((_, k) =>
    [k, k + 1].map((edge) => [edge / names.length, translucent(color(k), 0.22)]),
  );
  function panel(name, z, prefix) {
    const [dx, dy] = axes.map(({ low, high }) => (high - low) / z.length);
    const cells = { x0: axes[0].low + dx / 2, dx, y0: axes[1].low + dy / 2, dy };
    const ground = {
      type: "heatmap",
      z,
      ...cells,
      zmin: -0.5,
      zmax: names.length - 0.5,
      colorscale,
      showscale: false,
      hoverinfo: "skip",
    };
    const [trained, tested] = [metrics[`${prefix}accuracy`], metrics[`${prefix}test_accuracy`]];
    const held = tested == null ? "" : ` and ${percent(tested)} of the test rows`;
    const note = `Right on ${percent(trained)} of the training rows${held}.`;
    return {
      name,
      note,
      figure: plane(plot, [
        ground,
        ...examples.filter(({ x }) => x.length).map((trace) => structuredClone(trace)),
      ]),
    };
  }
  return [
    { ...panel("Decision regions", plot.regions.model, ""), besideNext: true },
    panel("The classical baseline's regions", plot.regions.baseline, "baseline_"),
  ];
}

function kernel({ kernel: { values, class: classOf }, classes }) {
  const present = [...new Set(classOf)];
  const middles = present.map((k) => (classOf.indexOf(k) + classOf.lastIndexOf(k)) / 2);
  const rows = axis("", {
    tickvals: middles,
    ticktext: present.map((k) => named("Class", classes[k])),
    showgrid: false,
    constrain: "domain",
  });
  const trace = {
    type: "heatmap",
    z: values,
    zmin: 0,
    zmax: 1,
    colorscale: "Viridis",
    colorbar: colorbar("Overlap"),
    hovertemplate: "%{z:.4f}<extra></extra>",
  };
  const layout = { xaxis: rows, yaxis: { ...rows, autorange: "reversed", scaleanchor: "x" } };
  return {
    name: "Kernel",
    note: `The overlaps of ${values.length} training rows' states, in the order of their classes.`,
    figure: { traces: [trace], layout, height: HEIGHT },
  };
}
