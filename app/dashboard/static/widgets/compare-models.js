// The button that starts a `compare` job: on a table, or on the rows that a job was trained on.

import { send } from "../core/api.js";
import { brief } from "../core/format.js";
import { go } from "../core/router.js";
import { button } from "./controls.js";

const OBSERVED_ROWS = [
  "stored",
  "samples",
  "points",
  "bernoulli_mixture",
  "ad_hoc",
  "linear",
  "breast_cancer",
];
const HELD_OUT = ["test_dataset", "test_fraction", "validation_dataset", "validation_fraction"];
const CARRIED = ["dataset", ...HELD_OUT, "seed"];

export function compareModels(name, fields, look) {
  async function start() {
    const named = name && { name: brief(`Models of ${name}`, 100) };
    go(`/jobs/${(await send("POST", "v1/jobs", { type: "compare", ...named, ...fields })).id}`);
  }
  const title = "Train classical and quantum models of these rows, and see which fits new rows best";
  return button("Compare models", start, look, { title });
}

/** For a finished `train` job on rows that can be held out. It keeps the job's columns and held-out rows. */
export function compareModelsOf({ type, status, name, spec }) {
  const applies = type === "train" && status === "succeeded" && OBSERVED_ROWS.includes(spec.dataset.type);
  return applies && compareModels(name, Object.fromEntries(CARRIED.map((field) => [field, spec[field]])));
}
