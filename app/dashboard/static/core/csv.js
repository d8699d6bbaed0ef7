// Rows as a CSV file.

const FORMULA = /^\s*[=+\-@]|^[\t\r]/;

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function cell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${FORMULA.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`;
}

/** Rows are objects, with a column for each entry; lists of coordinates; or plain values, under `column`. */
export function csv(given, column) {
  const components = (row) => Object.fromEntries(row.map((value, i) => [`component ${i + 1}`, value]));
  const rows = given.map((row) =>
    Array.isArray(row) ? components(row) : row instanceof Object ? row : { [column]: row },
  );
  const names = new Set();
  for (const row of rows) for (const name in row) names.add(name);
  const header = [...names];
  const lines = [header, ...rows.map((row) => header.map((name) => row[name]))];
  return new Blob(
    lines.map((line) => `${line.map(cell).join(",")}\r\n`),
    { type: "text/csv" },
  );
}
