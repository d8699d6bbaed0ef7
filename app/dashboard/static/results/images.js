// Bit strings as pictures.

import { BLUE, GRAY, translucent } from "../plots/style.js";

const SMALLEST_SIDE = 3;
const ASPECT = 2.2;

/**
 * `[rows, columns]` if the data are images, or else null. They are if the dataset gives both numbers, or if
 * its units fill a square and have no names of their own, like the columns 0, 1, 2 or pixel_0_0, pixel_0_1.
 */
export function imageShape(dataset, units, names) {
  if (dataset?.rows * dataset?.columns === units && !Array.isArray(dataset.rows))
    return [dataset.rows, dataset.columns];
  const side = Math.sqrt(units);
  const stems = new Set(names?.map((name) => name.replace(/[\d_\s[\]]/g, "")));
  const given = ["stored", "samples", "distribution", "points"].includes(dataset?.type);
  return given && Number.isInteger(side) && side >= SMALLEST_SIDE && stems.size <= 1 ? [side, side] : null;
}

/** One heat map of all the images, with gaps between them, and optionally a caption under each. */
export function mosaic(images, [rows, columns], captions) {
  const lines = Math.max(1, Math.round(Math.sqrt((images.length * columns) / (rows * ASPECT))));
  const across = Math.ceil(images.length / lines);
  const gap = Math.ceil(Math.max(rows, columns) / 4);
  const [tall, wide] = [rows + gap + (captions && rows > 2 ? 1 : 0), columns + gap];
  const corner = (i) => [Math.floor(i / across) * tall, (i % across) * wide];
  const z = Array.from({ length: Math.ceil(images.length / across) * tall }, () =>
    Array(across * wide - gap).fill(null),
  );
  images.forEach((bits, i) => {
    const [top, left] = corner(i);
    [...bits].forEach(
      (bit, pixel) => (z[top + Math.floor(pixel / columns)][left + (pixel % columns)] = +bit),
    );
  });
  const annotations = captions?.map((text, i) => {
    const [top, left] = corner(i);
    return {
      text,
      x: left + (columns - 1) / 2,
      y: top + rows - 0.5,
      yanchor: "top",
      showarrow: false,
      font: { size: 11 },
    };
  });
  const seam = across * wide < 80 ? 1 : 0;
  const colorscale = [
    [0, translucent(GRAY, 0.25)],
    [1, BLUE],
  ];
  const trace = {
    type: "heatmap",
    z,
    zmin: 0,
    zmax: 1,
    colorscale,
    showscale: false,
    hoverinfo: "skip",
    xgap: seam,
    ygap: seam,
  };
  const hidden = { visible: false, fixedrange: true };
  return {
    traces: [trace],
    layout: {
      xaxis: hidden,
      yaxis: { ...hidden, autorange: "reversed", scaleanchor: "x" },
      annotations,
      margin: { b: 0 },
    },
  };
}
