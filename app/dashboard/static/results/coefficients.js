// Every coefficient with its standard error, and the measured terms that the model misses.

import { h } from "../core/dom.js";
import { count, number, withError } from "../core/format.js";
import { BLUE, GRAY, axis } from "../plots/style.js";
import { numeric } from "../widgets/table.js";

const STANDARD_ERRORS = 3;

const differsFromZero = ({ coefficient, error }) => Math.abs(coefficient) > STANDARD_ERRORS * error;

/** Rounded down, so that 2.96 does not read as 3.0. */
const errorsFromZero = ({ coefficient, error }) =>
  error ? (Math.floor((10 * Math.abs(coefficient)) / error) / 10).toFixed(1) : number(null);

/** The columns that follow a table's coefficients, if its rows have an `error`. */
export function errorColumns([first]) {
  if (first.error == null) return [];
  return [
    numeric("Standard error", ({ error }) => error, (error) => error.toPrecision(2)),
    { name: "Errors from 0", cell: errorsFromZero, look: "numeric.optional" },
  ];
}

/** The terms by their letters, and within those in the model's order. `labelOf` names a term. */
export function errorBars(terms, labelOf) {
  if (terms[0].error == null) return null;
  const kinds = [...Map.groupBy(terms, ({ letters }) => letters)];
  const points = kinds.flatMap(([, group]) => group).map((term, x) => ({ ...term, x }));
  const trace = (name, color, chosen) => ({
    name,
    mode: "markers",
    marker: { color, size: terms.length > 100 ? 4 : 7 },
    x: chosen.map(({ x }) => x),
    y: chosen.map(({ coefficient }) => coefficient),
    error_y: { array: chosen.map(({ error }) => error), color, thickness: 1, width: 0 },
    hoverinfo: "text",
    hovertext: chosen.map((term) => `${labelOf(term)}  ${withError(term.coefficient, term.error)}`),
  });
  const { true: marked = [], false: others = [] } = Object.groupBy(points, differsFromZero);
  const middle = ([kind, group]) => points.findIndex(({ letters }) => letters === kind) + (group.length - 1) / 2;
  const ticks = { tickvals: kinds.map(middle), ticktext: kinds.map(([kind]) => kind), showgrid: false };
  return {
    name: "Coefficients",
    note:
      `Each bar is one standard error. Of ${count(terms.length, "term")}, ${number(marked.length)} ` +
      `${marked.length === 1 ? "differs" : "differ"} from 0 by more than ${STANDARD_ERRORS} errors.`,
    figure: {
      traces: [
        trace(`More than ${STANDARD_ERRORS} errors from 0`, BLUE, marked),
        trace(`At most ${STANDARD_ERRORS} errors from 0`, GRAY, others),
      ],
      layout: {
        xaxis: axis("Terms, by letters and then by units", { ...ticks, zeroline: false }),
        yaxis: axis("Coefficient", { showgrid: true, zeroline: true }),
        hovermode: "closest",
      },
    },
  };
}

export function goodnessOfFit({ goodness_of_fit: fit }) {
  if (!fit) return null;
  const name = "Goodness of fit";
  const tested = `${count(fit.terms_tested, "measured term")} that training was not free to match`;
  const chance = `p = ${number(fit.p_value)}`;
  if (!fit.missed.length) return { name, body: h("p", `The model agrees with all ${tested} (${chance}).`) };
  const columns = [
    { name: "Term", cell: ({ term }) => h("code", term) },
    numeric("Measured", ({ measured }) => measured),
    { name: "Model", cell: ({ predicted, error }) => withError(predicted, error), look: "numeric" },
  ];
  return {
    name,
    note: `Of ${tested}, the model misses these the most (${chance}). Give the first a coefficient of its own.`,
    table: { columns, rows: fit.missed, pageSize: 7 },
  };
}
