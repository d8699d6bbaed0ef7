// The columns of a table, as the bits of a model stand for them.

import { get } from "../core/api.js";

/**
 * The columns of the job or the model at `path`, in the order of the units; none for plain bit strings.
 * Each has its `name`, the `start` and `width` of its units, and a map of its `values` by their bits.
 */
export async function columnsOf(path) {
  let end = 0;
  return (await get(`${path}/columns`)).columns.map(({ name, values }) => {
    const [start, width] = [end, Object.keys(values)[0].length];
    end += width;
    return { name, start, width, values: new Map(Object.entries(values)) };
  });
}

/**
 * Set to 0 the probability of each string in which some column's bits are no value, and return what is left.
 * A model of a table is its state given that every column holds a value, and is sampled and scored as such.
 */
export function dropUnusedCodes(probabilities, columns) {
  const units = Math.log2(probabilities.length);
  for (const { start, width, values } of columns.filter((column) => column.values.size < 2 ** column.width)) {
    const used = new Set([...values.keys()].map((bits) => parseInt(bits, 2)));
    const [shift, mask] = [units - start - width, 2 ** width - 1];
    for (let i = 0; i < probabilities.length; i++) if (!used.has((i >> shift) & mask)) probabilities[i] = 0;
  }
  return probabilities.reduce((sum, probability) => sum + probability, 0);
}
