// The model's distribution over bit strings, against the data's.

import { get } from "../core/api.js";
import { brief, count, number, percent } from "../core/format.js";
import { readNpy } from "../core/numpy.js";
import { BLUE, GRAY, MONOSPACE, axis } from "../plots/style.js";
import { imageShape, mosaic } from "./images.js";

const BARS = 32;
const IMAGES = 18;
const LISTED_UNITS = 22;

/** `{ units, of(string), likeliest }`, from the result itself or else from its artifact. */
async function modelDistribution({ result, model, artifact }) {
  let values;
  if (result.probabilities) {
    values = [];
    for (const [string, probability] of Object.entries(result.probabilities))
      values[parseInt(string, 2)] = probability;
  } else {
    const units = model?.visible ?? Object.keys(result.hamiltonian ?? {})[0]?.length;
    const file = units <= LISTED_UNITS && (await artifact("probabilities.npy"));
    if (!file) return null;
    ({ values } = readNpy(await file.arrayBuffer()));
  }
  const units = Math.log2(values.length);
  const likeliest = largest(values, BARS).map((index) => index.toString(2).padStart(units, "0"));
  return { units, likeliest, of: (string) => values[parseInt(string, 2)] };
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

const dataOfJobs = new Map();

/** The training data's distribution, which never changes; or `{ refusal }` with the reason why there is none. */
async function dataDistribution(job) {
  if (!job.spec.dataset) return {};
  if (!dataOfJobs.has(job.id)) {
    const refused = (error) => (error.problem ? { refusal: error.message } : Promise.reject(error));
    dataOfJobs.set(job.id, await get(`v1/jobs/${job.id}/data`).catch(refused));
  }
  return dataOfJobs.get(job.id);
}

/** What the bits of a string stand for, if they have names. */
export const legend = (names) => (names ? `The bits are ${brief(names.join(", "), 140)}.` : "");

export function bars(series, label = "Probability") {
  const traces = series.map(({ name, color, strings, values, errors }) => ({
    type: "bar",
    name,
    x: strings,
    y: values,
    marker: { color },
    error_y: errors && { array: errors, thickness: 1, width: 2, color: GRAY },
    yhoverformat: ".4~g",
  }));
  const xaxis = axis("Bit string", {
    type: "category",
    tickfont: { family: MONOSPACE, size: 10 },
    tickangle: series[0].strings.length > 8 ? -90 : 0,
    dtick: 1,
  });
  return { traces, layout: { xaxis, yaxis: axis(label), bargap: 0.25, hovermode: "x unified" } };
}

export async function distribution(context) {
  const { job, result } = context;
  const model = !result.classes && (await modelDistribution(context));
  if (!model) return null;
  const data = await dataDistribution(job);
  const share = (string) => data.probabilities?.[string] ?? 0;
  const weight = (string) => Math.max(share(string), model.of(string));
  const candidates = [...new Set([...model.likeliest, ...Object.keys(data.probabilities ?? {})])];
  const ranked = candidates.sort((a, b) => weight(b) - weight(a)).slice(0, BARS);
  const all = ranked.length === 2 ** model.units;
  const strings = all ? ranked.sort() : ranked.filter((string) => weight(string) > weight(ranked[0]) / 1000);

  const errors = result.standard_errors && strings.map((string) => result.standard_errors[string]);
  const series = [
    data.probabilities && { name: "Data", color: GRAY, strings, values: strings.map(share) },
    { name: "Model", color: BLUE, strings, values: strings.map(model.of), errors },
  ];
  const notes = [
    !all && `The ${strings.length} likeliest of ${number(2 ** model.units)} strings.`,
    legend(result.unit_names),
    data.complete < 1 && `The data's bars are of the ${percent(data.complete)} of rows with no gap.`,
    data.refusal && `The data is not shown. ${data.refusal}`,
  ];
  const histogram = {
    name: data.probabilities ? "Model against data" : "Distribution",
    note: notes.filter(Boolean).join(" "),
    figure: bars(series.filter(Boolean)),
  };
  const shape = imageShape(job.spec.dataset, model.units, result.unit_names);
  if (!shape) return histogram;
  const shown = model.likeliest
    .slice(0, IMAGES)
    .filter((string) => model.of(string) > model.of(model.likeliest[0]) / 100);
  const note = `The ${count(shown.length, "image")} that the model draws most often, ${percent(shown.reduce((sum, string) => sum + model.of(string), 0))} of its samples. Filled is 1.`;
  return [
    histogram,
    {
      name: "Samples as images",
      note,
      figure: mosaic(
        shown,
        shape,
        shown.map((string) => percent(model.of(string))),
      ),
    },
  ];
}
