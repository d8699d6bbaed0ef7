// What the numbers in a job's summary mean, as the service defines them.

import { allItems } from "./api.js";

/** A map from a figure's name to its `meaning` and `goal`: "min", "max", or null if neither is better. */
export async function figureDefinitions() {
  return new Map((await allItems("v1/figures")).map((figure) => [figure.name, figure]));
}
