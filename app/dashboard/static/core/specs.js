// Comparing specs, setting by setting.

function leaves(value, path = []) {
  if (value?.constructor !== Object) return [[path.join("."), value]];
  return Object.entries(value).flatMap(([name, inner]) => leaves(inner, [...path, name]));
}

/** `{ path, values, same }` for every dotted path that any of the specs has. */
export function settingsOf(specs) {
  const flat = specs.map((spec) => new Map(leaves(spec)));
  return [...new Set(flat.flatMap((settings) => [...settings.keys()]))].sort().map((path) => {
    const values = flat.map((settings) => settings.get(path) ?? undefined);
    return { path, values, same: new Set(values.map((value) => JSON.stringify(value))).size === 1 };
  });
}
