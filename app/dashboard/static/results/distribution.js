// The distribution that a model samples from, against that of its data.

import { count, percent } from "../core/format.js";
import { readNpy } from "../core/numpy.js";
import { bars, fitting, labelKey } from "../plots/bars.js";
import { BLUE, GRAY } from "../plots/style.js";
import { dropUnusedCodes } from "./columns.js";
import { imageShape, mosaic } from "./images.js";

const CANDIDATES = 32;
const IMAGES = 18;
const LISTED_UNITS = 22;

/** The state's probability of every string, from the result itself or else from its artifact. */
async function stateProbabilities({ result, model, artifact }) {
  if (result.probabilities) {
    const entries = Object.entries(result.probabilities);
    const values = new Float64Array(entries.length);
    for (const [string, probability] of entries) values[parseInt(string, 2)] = probability;
    return values;
  }
  const units = model?.usage.units ?? Object.keys(result.hamiltonian ?? {})[0]?.length;
  const file = units <= LISTED_UNITS && (await artifact("probabilities.npy"));
  return file && readNpy(await file.arrayBuffer()).values;
}

/** The probability `of` a string and its `error`, the `likeliest` strings, and how many are `possible`. */
async function modelDistribution(context) {
  const { result, columns } = context;
  const values = await stateProbabilities(context);
  if (!values) return null;
  const units = Math.log2(values.length);
  const possible = columns.length ? columns.reduce((all, { values }) => all * values.size, 1) : values.length;
  const valid = possible < values.length ? dropUnusedCodes(values, columns) : 1;
  const likeliest = largest(values, CANDIDATES).filter(
    (index) => possible === values.length || values[index],
  );
  return {
    units,
    possible,
    likeliest: likeliest.map((index) => index.toString(2).padStart(units, "0")),
    of: (string) => values[parseInt(string, 2)] / valid,
    error: result.standard_errors && ((string) => result.standard_errors[string] / valid),
  };
}

/** The positions of the largest values, the largest first, in one pass over millions. */
function largest(values, most) {
  let [kept, floor] = [[], -Infinity];
  const best = () => kept.sort((a, b) => values[b] - values[a]).slice(0, most);
  values.forEach((value, index) => {
    if (value > floor && kept.push(index) === 2 * most) floor = values[(kept = best()).at(-1)];
  });
  return best();
}

export async function distribution(context) {
  const { job, result, columns, trainingData } = context;
  const model = !result.classes && (await modelDistribution(context));
  if (!model?.likeliest.length) return null;
  const shape = imageShape(job?.spec.dataset, model.units, result.unit_names);
  return [histogram(model, await trainingData(), columns), shape && likeliestImages(model, shape)];
}

function histogram(model, data, columns) {
  const share = (string) => data.probabilities?.[string] ?? 0;
  const weight = (string) => Math.max(share(string), model.of(string));
  const candidates = [...new Set([...model.likeliest, ...Object.keys(data.probabilities ?? {})])];
  candidates.sort((a, b) => weight(b) - weight(a));
  const ranked = fitting(candidates, columns);
  const all = ranked.length === model.possible;
  const strings = all ? ranked.sort() : ranked.filter((string) => weight(string) > weight(ranked[0]) / 1000);
  const series = [
    data.probabilities && { name: "Data", color: GRAY, values: strings.map(share) },
    {
      name: "Model",
      color: BLUE,
      values: strings.map(model.of),
      errors: model.error && strings.map(model.error),
    },
  ];
  const notes = [
    !all && `The ${strings.length} likeliest of ${count(model.possible, columns.length ? "row" : "string")}.`,
    labelKey(columns),
    data.complete < 1 && `The data's bars are of the ${percent(data.complete)} of rows with no gap.`,
    data.refusal && `The data is not shown. ${data.refusal}`,
  ];
  return {
    name: data.probabilities ? "Model against data" : "Distribution",
    note: notes.filter(Boolean).join(" "),
    figure: bars(strings, series.filter(Boolean), columns),
  };
}

function likeliestImages({ likeliest, of }, shape) {
  const shown = likeliest.slice(0, IMAGES).filter((string) => of(string) > of(likeliest[0]) / 100);
  const shares = shown.map(of);
  const total = percent(shares.reduce((sum, share) => sum + share, 0));
  return {
    name: "Samples as images",
    note: `The ${count(shown.length, "image")} that the model draws most often, ${total} of its samples. Filled is 1.`,
    figure: mosaic(shown, shape, shares.map(percent)),
  };
}

export const legend = (names) => (names ? `The bits are ${names.join(", ")}.` : "");
const oldBars = ([series], label) => bars(series.strings, [series], [], label);
export { oldBars as bars };
