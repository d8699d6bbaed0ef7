// The circuit of the artifact circuit.qasm, as a diagram that can be dragged along, and as text.

import { h } from "../core/dom.js";
import { brief, count, number } from "../core/format.js";
import { escapeHtml } from "../plots/plot.js";
import { BLUE, GRAY, MONOSPACE } from "../plots/style.js";
import { listing } from "../widgets/blocks.js";

const DRAWN_GATES = 600;
const LISTED_CHARACTERS = 50_000;
const WIRE_PIXELS = 34;
const GATE = /^(?!qubit|qreg)(\w+)(?:\((.*)\))? (q\[.*);$/gm;

function gatesOf(qasm) {
  return [...qasm.matchAll(GATE)].map(([, name, angle, operands]) => ({
    name,
    angle,
    qubits: operands.match(/\d+/g).map(Number),
  }));
}

/** Gives each gate the first column in which all the wires that it touches or crosses are free. */
function placed(gates, wires) {
  const free = Array(wires).fill(0);
  return gates.map((gate) => {
    const [top, bottom] = [Math.min(...gate.qubits), Math.max(...gate.qubits) + 1];
    const column = Math.max(...free.slice(top, bottom));
    free.fill(column + 1, top, bottom);
    return { ...gate, column };
  });
}

function diagram(gates, wires) {
  const end = Math.max(...gates.map(({ column }) => column)) + 1;
  const lines = (segments, line) => {
    const along = (k) => segments.flatMap(([from, to]) => [from[k], to[k], null]);
    return { x: along(0), y: along(1), mode: "lines", line, hoverinfo: "skip" };
  };
  const marks = (chosen, operand, marker, text) => ({
    x: chosen.map(({ column }) => column),
    y: chosen.map(({ qubits }) => qubits.at(operand)),
    mode: text ? "markers+text" : "markers",
    marker,
    text: text && chosen.map(text),
    textfont: { color: "#fff", size: 10, family: MONOSPACE },
    hoverinfo: "text",
    hovertext: chosen.map(({ name, angle, qubits }) =>
      escapeHtml(`${name}${angle ? `(${number(+angle)})` : ""} on ${qubits.join(", ")}`),
    ),
  });
  const {
    single = [],
    rotations = [],
    double = [],
  } = Object.groupBy(gates, ({ qubits, angle }) =>
    qubits.length > 1 ? "double" : angle ? "rotations" : "single",
  );
  const label = ({ name }) => name.replace("dg", "†").toUpperCase();
  const wire = [...Array(wires).keys()];
  const traces = [
    lines(
      wire.map((q) => [
        [-0.7, q],
        [end, q],
      ]),
      { color: GRAY, width: 1 },
    ),
    lines(
      double.map(({ column, qubits }) => [
        [column, qubits[0]],
        [column, qubits.at(-1)],
      ]),
      { color: "#0c8577", width: 1.5 },
    ),
    marks(double, 0, { size: 8, color: "#0c8577" }),
    marks(double, -1, { size: 17, color: "#0c8577" }, (gate) =>
      gate.name === "cx" ? "+" : label(gate).slice(1),
    ),
    marks(single, 0, { symbol: "square", size: 22, color: "#6b7588" }, label),
    marks(rotations, 0, { symbol: "square", size: 22, color: BLUE }, label),
  ];
  const columns = Math.min(innerWidth, 1300) / 32;
  const yaxis = {
    tickvals: wire,
    ticktext: wire.map((q) => `q${q}`),
    range: [-0.6, wires - 0.4],
    fixedrange: true,
    showgrid: false,
    showline: false,
    ticks: "",
  };
  const layout = {
    xaxis: { visible: false, range: [-0.8, columns] },
    yaxis,
    dragmode: "pan",
    showlegend: false,
  };
  return { traces, layout, height: 40 + WIRE_PIXELS * wires };
}

export async function circuit({ artifact }) {
  const qasm = await (await artifact("circuit.qasm"))?.text();
  const gates = gatesOf(qasm ?? "");
  if (!gates.length) return null;
  const wires = 1 + gates.reduce((last, { qubits }) => Math.max(last, ...qubits), 0);
  const entangling = gates.filter(({ qubits }) => qubits.length > 1).length;
  const cut = gates.length > DRAWN_GATES ? ` The first ${DRAWN_GATES} are drawn.` : "";
  return {
    name: "Circuit",
    wide: true,
    note: `${count(wires, "qubit")}; ${count(gates.length, "gate")}, ${number(entangling)} of them on two qubits.${cut} Pan to move along it.`,
    figure: diagram(placed(gates.slice(0, DRAWN_GATES), wires), wires),
    body: h(
      "details",
      h("summary", "OpenQASM"),
      listing(brief(qasm, LISTED_CHARACTERS), "The circuit as OpenQASM"),
    ),
  };
}
