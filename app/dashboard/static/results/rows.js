// Results that are rows: samples, predictions and scores.

import { absent, get } from "../core/api.js";
import { brief, count } from "../core/format.js";
import { readNpy } from "../core/numpy.js";
import { BLUE, axis } from "../plots/style.js";
import { numeric } from "../widgets/table.js";
import { bars, legend } from "./distribution.js";
import { imageShape, mosaic } from "./images.js";

const IMAGES = 50;
const BARS = 32;
const COLUMNS = 40;

const cell = (value) =>
  typeof value === "number" ? String(+value.toPrecision(8)) : brief(value ?? undefined);

/** Rows that are objects or lists get a column for each entry; plain values get one, called `name`. */
function rowTable(rows, name, more = []) {
  const keys = rows[0] instanceof Object ? Object.keys(rows[0]).slice(0, COLUMNS) : null;
  const columns = keys?.map((key) => ({ name: key, cell: (i) => cell(rows[i][key]) }));
  return {
    columns: [
      { name: "Row", cell: String, look: "note" },
      ...(columns ?? [{ name, cell: (i) => cell(rows[i]) }]),
      ...more,
    ],
    rows: [...rows.keys()],
  };
}

/** The rows of samples.npy as bit strings. */
export async function sampledStrings(file) {
  const { shape, values } = readNpy(await file.arrayBuffer());
  const [total, units] = shape;
  const digits = new TextDecoder().decode(values.map((bit) => bit + "0".charCodeAt(0)));
  return Array.from({ length: total }, (_, i) => digits.slice(i * units, (i + 1) * units));
}

export async function samples({ result, model, artifact }) {
  const file = result.samples && (await artifact("samples.npy"));
  if (!file) return null;
  const strings = await sampledStrings(file);
  const [total, units] = [strings.length, strings[0].length];
  const counts = new Map();
  for (const string of strings) counts.set(string, (counts.get(string) ?? 0) + 1);
  const frequent = [...counts].sort((a, b) => b[1] - a[1]).slice(0, BARS);
  const series = {
    name: "Samples",
    color: BLUE,
    strings: frequent.map(([s]) => s),
    values: frequent.map(([, n]) => n),
  };

  const training = model && (await get(`v1/jobs/${model.job_id}`).catch(absent));
  const shape = imageShape(training?.spec.dataset ?? { type: "samples" }, units, model?.unit_names);
  const first = strings.slice(0, IMAGES);
  return [
    shape && {
      name: "Samples as images",
      note: `The first ${first.length}. Filled is 1.`,
      figure: mosaic(first, shape),
    },
    frequent[0][1] > 1 &&
      units <= BARS && {
        name: "Most frequent",
        note: `Of ${count(counts.size, "distinct row")}. ${legend(model?.unit_names)}`,
        figure: bars([series], "Count"),
      },
    { name: "Samples", note: count(total, "row"), table: rowTable(result.samples, "Bit string") },
  ];
}

export function predictions({ result }) {
  const { predictions: rows, classes, class_probabilities: chances } = result;
  const columns =
    chances && classes.slice(0, COLUMNS).map((name, k) => numeric(`p(${name})`, (i) => chances[i][k]));
  return (
    rows && {
      name: "Predictions",
      wide: true,
      note: count(rows.length, "row"),
      table: rowTable(rows, "Prediction", columns),
    }
  );
}

export function scores({ result: { log_likelihoods: values } }) {
  if (!values) return null;
  const trace = { type: "histogram", x: values, nbinsx: 60, marker: { color: BLUE } };
  const layout = { xaxis: axis("Log-likelihood"), yaxis: axis("Rows"), bargap: 0.05 };
  const columns = [{ name: "Row", cell: String, look: "note" }, numeric("Log-likelihood", (i) => values[i])];
  return [
    {
      name: "Log-likelihood",
      note: "Rows far to the left are those that the model does not expect.",
      figure: { traces: [trace], layout },
    },
    { name: "Scores", table: { columns, rows: [...values.keys()] } },
  ];
}
