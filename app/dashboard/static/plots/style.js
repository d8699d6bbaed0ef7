// How figures look. The colors suit both themes, and color-blind readers can tell them apart.

export const COLORS = [
  "#4c6ef5",
  "#f08c00",
  "#12a594",
  "#d6336c",
  "#9c6ade",
  "#1c9ed9",
  "#82a312",
  "#a87c5a",
];
export const [BLUE, ORANGE, TEAL] = COLORS;
export const GRAY = "#98a1b0";

export const color = (index) => COLORS[index % COLORS.length];

export function translucent(hex, opacity) {
  const channels = [1, 3, 5].map((start) => parseInt(hex.slice(start, start + 2), 16));
  return `rgba(${channels}, ${opacity})`;
}

/** For signed values. Zero is transparent, and so takes the color of the page. */
export const DIVERGING = [
  [0, BLUE],
  [0.5, translucent(BLUE, 0)],
  [0.5, translucent(ORANGE, 0)],
  [1, ORANGE],
];

export const MONOSPACE = "ui-monospace, 'SF Mono', Menlo, Consolas, 'DejaVu Sans Mono', monospace";

export const axis = (text, more) => ({ title: { text }, ...more });
export const colorbar = (text) => ({
  title: { text, side: "right" },
  thickness: 10,
  outlinewidth: 0,
  exponentformat: "e",
});

/** Plotly's defaults, in the font and colors that the style sheet gives `element`. */
export function template(element) {
  const { color: ink, backgroundColor: paper, borderColor: rule, fontFamily } = getComputedStyle(element);
  const axes = {
    automargin: true,
    gridcolor: rule,
    linecolor: GRAY,
    showline: true,
    zeroline: false,
    ticks: "outside",
    ticklen: 4,
    tickcolor: GRAY,
    exponentformat: "e",
    title: { standoff: 8 },
  };
  const layout = {
    font: { family: fontFamily, size: 12, color: ink },
    paper_bgcolor: paper,
    plot_bgcolor: paper,
    colorway: COLORS,
    margin: { l: 8, r: 12, t: 28, b: 8 }, // the toolbar has the top margin to itself
    legend: { orientation: "h", x: 0, xref: "container", y: 0, yref: "container", yanchor: "bottom" },
    modebar: { bgcolor: paper, color: GRAY, activecolor: ink },
    hoverlabel: {
      bgcolor: paper,
      bordercolor: GRAY,
      font: { family: fontFamily, color: ink },
      namelength: 40,
    },
    xaxis: { ...axes, showgrid: false },
    yaxis: axes,
  };
  return { layout };
}
