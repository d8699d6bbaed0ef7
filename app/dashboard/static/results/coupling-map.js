// The couplings between units: a graph for a few units, and a matrix for more.

import { h } from "../core/dom.js";
import { brief, number } from "../core/format.js";
import { escapeHtml } from "../plots/plot.js";
import { BLUE, DIVERGING, GRAY, ORANGE, axis, colorbar, translucent } from "../plots/style.js";
import { favoredBits, pairsThatGoTogether } from "./pairs.js";

const GRAPH_UNITS = 12;
const NAMED_UNITS = 32;
const NODE_RADIUS = 0.14;

export const largestFirst = (a, b) => Math.abs(b.coefficient) - Math.abs(a.coefficient);

/** The terms on each unit and on each pair of units, the strongest first. */
function termsBySites(terms) {
  const local = terms.filter(({ sites }) => sites.length === 1 || sites.length === 2);
  return [...Map.groupBy(local.sort(largestFirst), ({ sites }) => String(sites)).values()];
}

export function couplingMap(terms, names, visible, columns) {
  const groups = termsBySites(terms);
  const limit = Math.abs(groups[0]?.[0].coefficient ?? 0) || 1;
  const drawn = names.length <= GRAPH_UNITS;
  const notes = [
    drawn
      ? "The strongest term on each pair and each unit."
      : "The strongest term on each pair; on the diagonal, on each unit.",
    groups.some(([{ letters }]) => letters === "ZZ") &&
      "A blue ZZ term favors equal bits, and an orange one opposite bits.",
    drawn && visible < names.length && "Squares are hidden units.",
    terms.some(({ sites }) => sites.length > 2) && "Terms on more units are only in the table.",
  ];
  const figure = drawn ? graph(groups, names, visible, limit) : matrix(groups, names, limit);
  const pairs = pairsThatGoTogether(terms, names.slice(0, visible), columns).map((pair) => h("li", pair));
  const body = pairs.length > 0 && [
    h("p.note", "The strongest direct couplings, with all else held fixed:"),
    h("ol.pairs", { "aria-label": "Pairs that go together" }, pairs),
  ];
  return { name: "Coupling map", besideNext: true, note: notes.filter(Boolean).join(" "), figure, body };
}

/** A unit's name, shortened. It keeps its ending, such as "[1]", which tells the bits of a column apart. */
function shortName(name, most) {
  const [, column, bit = ""] = name.match(/^(.*?)(\[\d+\])?$/s);
  return brief(column, most - bit.length) + bit;
}

function graph(groups, names, visible, limit) {
  const narrow = innerWidth < 640; // the names then need the room of the color bar
  const turn = (unit) => (2 * Math.PI * (unit - 0.5)) / names.length;
  const [x, y] = [Math.sin, Math.cos].map((along) => names.map((_, unit) => along(turn(unit))));
  const hoverText = (sites, group = []) =>
    [
      sites.map((site) => escapeHtml(names[site])).join(" – "),
      ...group.map(({ letters, coefficient }) => {
        const meaning = letters === "ZZ" ? `, favors ${favoredBits(coefficient)}` : "";
        return `${letters}  ${number(coefficient)}${meaning}`;
      }),
    ].join("<br>");

  const edges = groups.filter(([{ sites }]) => sites.length === 2).reverse();
  const lines = edges.map(([{ sites, coefficient }]) => {
    const strength = Math.abs(coefficient) / limit;
    const line = {
      width: 0.75 + 6 * strength,
      color: translucent(coefficient < 0 ? BLUE : ORANGE, 0.15 + 0.85 * strength),
    };
    const [from, to] = sites;
    const inset = NODE_RADIUS / Math.hypot(x[to] - x[from], y[to] - y[from]);
    const ends = (along) =>
      [inset, 1 - inset].map((share) => along[from] + share * (along[to] - along[from]));
    return { x: ends(x), y: ends(y), mode: "lines", line, hoverinfo: "skip" };
  });
  // The hover points are off center, since the diagonals cross there.
  const onEdges = (along) => edges.map(([{ sites }]) => 0.6 * along[sites[0]] + 0.4 * along[sites[1]]);
  const hints = {
    x: onEdges(x),
    y: onEdges(y),
    mode: "markers",
    marker: { opacity: 0, size: 14 },
    hoverinfo: "text",
    hovertext: edges.map((group) => hoverText(group[0].sites, group)),
  };

  const fields = names.map((_, unit) => groups.find(([{ sites }]) => String(sites) === String(unit)));
  const shape = { size: 22, symbol: names.map((_, unit) => (unit < visible ? "circle" : "square")) };
  const colors = {
    color: fields.map((group) => group?.[0].coefficient ?? 0),
    colorscale: DIVERGING,
    cmin: -limit,
    cmax: limit,
  };
  const side = (value, below, between, above) => (value < -0.3 ? below : value > 0.3 ? above : between);
  const nodes = {
    x,
    y,
    mode: "markers+text",
    text: names.map((name) => ` ${escapeHtml(shortName(name, narrow ? 10 : 18))} `),
    textposition: names.map(
      (_, unit) => `${side(y[unit], "bottom", "middle", "top")} ${side(x[unit], "left", "center", "right")}`,
    ),
    marker: {
      ...shape,
      ...colors,
      opacity: 1,
      line: { color: GRAY, width: 1.5 },
      colorbar: colorbar("Coefficient"),
      showscale: !narrow,
    },
    cliponaxis: false,
    hoverinfo: "text",
    hovertext: fields.map((group, unit) => hoverText([unit], group)),
  };
  const hidden = { visible: false, fixedrange: true, range: [-1.3, 1.3] };
  const layout = {
    xaxis: { ...hidden, range: [-1.8, 1.8] }, // with room for the names at the sides
    yaxis: { ...hidden, scaleanchor: "x" },
    showlegend: false,
    margin: { b: 0 },
  };
  return { traces: [...lines, hints, nodes], layout };
}

function matrix(groups, names, limit) {
  const z = names.map(() => new Float32Array(names.length));
  for (const [{ sites, coefficient }] of groups) {
    z[sites[0]][sites.at(-1)] = z[sites.at(-1)][sites[0]] = coefficient;
  }
  const hovertemplate = "Units %{y} and %{x}: %{z:.4~g}<extra></extra>";
  const trace = {
    type: "heatmap",
    z,
    zmin: -limit,
    zmax: limit,
    colorscale: DIVERGING,
    colorbar: colorbar("Coefficient"),
    hovertemplate,
  };
  const ticks = {
    tickvals: [...names.keys()],
    ticktext: names.map((name) => escapeHtml(shortName(name, 14))),
    tickfont: { size: 9 },
  };
  const units = axis(names.length <= NAMED_UNITS ? "" : "Unit", {
    ...(names.length <= NAMED_UNITS && ticks),
    showgrid: false,
    constrain: "domain",
  });
  return {
    traces: [trace],
    layout: { xaxis: units, yaxis: { ...units, autorange: "reversed", scaleanchor: "x" } },
  };
}
