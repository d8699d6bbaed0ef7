// The clusters of k-means, beside its classical baseline's.

import { number } from "../core/format.js";
import { dots, plotDataOf, plane } from "../plots/plane.js";
import { color } from "../plots/style.js";

export async function clusters({ result: { labels, metrics }, artifact }) {
  const plot = labels && (await plotDataOf(artifact));
  if (!plot) return null;
  const { points, centers } = plot;
  const groups = (clusterOf) =>
    centers.x.map((_, k) => dots(points, (i) => clusterOf[i] === k, `Cluster ${k}`, { color: color(k) }));
  const crosses = dots(centers, () => true, "Centers", {
    symbol: "x",
    size: 13,
    color: "#1a2030",
    line: { color: "#fff", width: 1.5 },
  });
  return [
    {
      name: "Clusters",
      besideNext: true,
      note: `Inertia ${number(metrics.inertia)}.`,
      figure: plane(plot, [...groups(points.cluster), crosses]),
    },
    {
      name: "The classical baseline's clusters",
      note: `Inertia ${number(metrics.baseline_inertia)}.`,
      figure: plane(plot, groups(points.baseline_cluster)),
    },
  ];
}
