// What the numbers in a job's summary mean, as the service defines them.

import { allItems } from "./api.js";

/** A map from a figure's name to its `meaning` and `goal`: "min", "max", or null if neither is better. */
export async function figureDefinitions() {
  return new Map((await allItems("v1/figures")).map((figure) => [figure.name, figure]));
}

/** The errors of sampling the rows and of computing a figure, combined; 0 if it has neither. */
export function standardError(figures, name) {
  return Math.hypot(figures[`${name}_sampling_error`] ?? 0, figures[`${name}_error`] ?? 0);
}
