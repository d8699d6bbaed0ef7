// The JSON schemas of /openapi.json, reduced to the few kinds of field that a form has.

import { get } from "../core/api.js";

const LABEL_LISTS = ["terms", "frozen", "labels", "observables"];

let api;

/** The field that describes the body of a request. */
export async function bodyOf(method, path) {
  api ??= await get("openapi.json");
  return fieldOf(Object.values(api.paths[path][method].requestBody.content)[0].schema);
}

function resolved({ $ref, ...schema }) {
  return $ref ? { ...api.components.schemas[$ref.split("/").at(-1)], ...schema } : schema;
}

function alternatives(schema) {
  const { anyOf, oneOf, ...single } = resolved(schema);
  return (anyOf ?? oneOf)?.flatMap(alternatives) ?? [single];
}

/** `{ kind, description, default, defaultVaries, example, nullable }`, and what else its kind needs. */
function fieldOf(schema, name) {
  const all = alternatives(schema);
  const forms = all.filter(({ type }) => type !== "null");
  const { description, default: fallback, examples = forms[0].examples } = resolved(schema);
  return {
    description,
    default: fallback,
    defaultVaries: schema["x-default-varies"] ?? false,
    example: examples?.[0],
    nullable: forms.length < all.length,
    ...kindOf(forms, name),
  };
}

function kindOf(forms, name) {
  const [first] = forms;
  const typed = forms.filter(({ properties }) => properties?.type?.const);
  if (typed.length) {
    return {
      kind: "choice",
      members: new Map(typed.map((member) => [member.properties.type.const, member])),
    };
  }
  const options = forms.flatMap(
    (form) => form.enum ?? form.const ?? (form.type === "boolean" ? [true, false] : []),
  );
  if (forms.every((form) => form.enum || "const" in form || form.type === "boolean"))
    return { kind: "menu", options };
  const takes = (type) => forms.find((form) => form.type === type);
  if (takes("object") && takes("array") && takes("string")) return { kind: "paulis", holds: "sum" };
  if (LABEL_LISTS.includes(name) && takes("array")?.items?.type === "string")
    return { kind: "paulis", holds: "labels" };
  if (forms.length > 1) return { kind: "value", options };
  if (first.properties) return { kind: "object", object: first };
  if (first.type === "array" && first.items?.type === "string") return { kind: "words" };
  return { kind: { string: "text", array: "json", object: "json" }[first.type] ?? "value" };
}

/** The fields of an object or of a choice's member. Each has a `name`, `required`, and its `owner`'s type. */
export function fieldsOf(object) {
  const owner = object.properties.type?.const;
  return Object.entries(object.properties)
    .filter(([name]) => name !== "type")
    .map(([name, schema]) => ({
      name,
      owner,
      required: object.required?.includes(name),
      ...fieldOf(schema, name),
    }));
}

/** A choice in its long form: "exact" is short for `{ type: "exact" }`. */
export function expanded(choice) {
  return typeof choice === "string" ? { type: choice } : choice;
}

/** A choice in its short form, where it has no settings. */
export function shortened(choice) {
  return Object.keys(choice).length === 1 && choice.type ? choice.type : choice;
}

/** The schema of the type that a choice names. Without a type, that is the default, or else the first. */
export function memberOf({ members, default: fallback }, choice) {
  return members.get(expanded(choice)?.type ?? fallback?.type) ?? members.values().next().value;
}

/** A choice without its null settings. Defaults stay, since some depend on other settings. */
export function sparse(field, value) {
  const member = field.members?.get(value?.type);
  if (!member) return value;
  const set = fieldsOf(member)
    .filter(({ name, default: fallback }) => name in value && (value[name] ?? fallback) != null)
    .map((inner) => [inner.name, sparse(inner, value[inner.name])]);
  return set.length ? { type: value.type, ...Object.fromEntries(set) } : value.type;
}

/** A copy of `object` with a field set, or without it if `value` is undefined. */
export function withField(object, name, value) {
  return Object.fromEntries(Object.entries({ ...object, [name]: value }).filter(([, v]) => v !== undefined));
}
