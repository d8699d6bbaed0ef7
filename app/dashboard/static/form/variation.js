// Fields that take several values, which turn a job into a sweep.
//
// The form edits one spec, in which such a field holds `{ $values: [...] }`. A sweep's request has those
// values in its `grid` instead, by dotted path. This module translates between the two.

import { expanded, fieldsOf, memberOf, withField } from "./schema.js";

export const several = (values) => ({ $values: values });

/** The values of a field that is varied, or undefined for any other. */
export const valuesOf = (value) => (Array.isArray(value?.$values) ? value.$values : undefined);

export const isSweep = (request) => "job" in request;

const isObject = (value) => value?.constructor === Object;

/** A value without its varied fields, which are added to `grid`. */
function withoutVaried(value, grid, path = []) {
  if (!isObject(value)) return value;
  if (valuesOf(value)) {
    grid[path.join(".")] = valuesOf(value);
    return undefined;
  }
  const fields = Object.entries(value).map(([name, inner]) => [
    name,
    withoutVaried(inner, grid, [...path, name]),
  ]);
  return Object.fromEntries(fields.filter(([, inner]) => inner !== undefined));
}

/** A value with the first value of each varied field in it. */
export function firstOf(value) {
  if (valuesOf(value)) return valuesOf(value)[0] ?? undefined;
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, firstOf(inner)]));
}

/** The request for a spec. `sweep` holds a sweep's other fields, and the grid paths that have no editor. */
export function toRequest(spec, { grid: otherPaths, ...sweep }) {
  const grid = {};
  const job = withoutVaried(spec, grid);
  for (const [path, values] of Object.entries(otherPaths ?? {}))
    grid[path] = (grid[path] ?? []).concat(values);
  return Object.keys({ ...grid, ...sweep }).length ? { job, grid, ...sweep } : job;
}

/** A copy of a field's value with several values at the end of `steps`, or undefined if no field is there. */
function withVaried(field, value, [step, ...rest], values) {
  if (valuesOf(value)) return undefined;
  if (step === undefined) return several(values);
  const object = field.object ?? (field.members && memberOf(field, value));
  const inner =
    object &&
    object.properties.type?.const !== "stored" &&
    fieldsOf(object).find(({ name }) => name === step);
  const changed = inner && withVaried(inner, expanded(value)?.[step], rest, values);
  return changed ? withField(expanded(value), step, changed) : undefined;
}

/** The inverse of `toRequest`: `{ spec, sweep }`. */
export function fromRequest(schema, request) {
  if (!isObject(request.job)) return { spec: request, sweep: {} };
  let { job: spec, ...sweep } = request;
  if (sweep.seeds && !sweep.grid?.seed) {
    sweep = withField({ ...sweep, grid: { ...sweep.grid, seed: sweep.seeds } }, "seeds", undefined);
  }
  if (sweep.name && !spec.name)
    [spec, sweep] = [{ ...spec, name: sweep.name }, withField(sweep, "name", undefined)];
  // A whole choice comes before its fields, as it does in the service.
  const paths = Object.keys(sweep.grid ?? {}).toSorted((a, b) => a.split(".").length - b.split(".").length);
  for (const path of paths.filter((each) => Array.isArray(sweep.grid[each]))) {
    const varied = withVaried(schema, spec, path.split("."), sweep.grid[path]);
    if (varied) [spec, sweep] = [varied, { ...sweep, grid: withField(sweep.grid, path, undefined) }];
  }
  return { spec, sweep };
}

/** A pointer into a sweep as one into the form: `/grid/model.hidden/1` is `/model/hidden/1`. */
export function pointerInForm(pointer) {
  return pointer
    .replace(/^\/job(?=\/|$)/, "")
    .replace(/^\/grid\/([^/]*)/, (_, path) => `/${path.replaceAll(".", "/")}`);
}
