// The columns of a table, as the bits of a model stand for them.

import { get } from "../core/api.js";
import { brief, cellText, title } from "../core/format.js";

/**
 * The columns of the job or the model at `path`, in the order of the units; none for plain bit strings.
 * Each has its `name`, the `start` and `width` of its units, and a map of its `values` by their bits.
 */
export async function columnsOf(path) {
  let end = 0;
  return (await get(`${path}/columns`)).columns.map(({ name, values }) => {
    const [start, width] = [end, Object.keys(values)[0].length];
    end += width;
    const labels = Object.entries(values).map(([bits, value]) => [bits, cellText(value)]);
    return { name, start, width, values: new Map(labels) };
  });
}

/**
 * Set to 0 the probability of each string that holds an unused code, and return the total that remains.
 * A model of a table is sampled and scored on the condition that every column holds a valid code.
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

/** A panel of the columns that a model was trained on, each with its values or the way that it is read. */
export function modelColumns({ model: { codec }, columns }) {
  if (!codec || codec.origin === "strings") return null;
  const { variables, target } = codec;
  function reading({ name, encoding }) {
    const labels = columns.find((column) => column.name === name)?.values;
    const values = labels ? [...labels].sort().map(([, value]) => value) : encoding.values;
    return brief(values?.map(cellText).join(", ") ?? title(encoding.type));
  }
  const headings = [
    { name: "Column", cell: (each) => [each.name, each === target && " (predicted)"], look: "principal" },
    { name: "Values", cell: reading, look: "principal" },
  ];
  return { name: "Columns", table: { columns: headings, rows: target ? [target, ...variables] : variables } };
}
