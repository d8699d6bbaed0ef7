// One request, written out as JSON, as a shell command and as a Python program.

import { isSweep } from "./variation.js";

const WIDTH = 56;
const PYTHON_WORDS = new Map([
  [true, "True"],
  [false, "False"],
  [null, "None"],
]);

/** Source code that `literal` writes without quoting it. */
class Expression {
  constructor(code) {
    this.code = code;
  }
}

/** A value as source code. A short value, and any list of plain values, stays on one line. */
function literal(value, scalar, step, indent = "") {
  if (value instanceof Expression) return value.code;
  if (value === null || typeof value !== "object") return scalar(value);
  const [list, inner] = [Array.isArray(value), indent + step];
  const items = Object.entries(value).map(
    ([name, item]) => (list ? "" : `${JSON.stringify(name)}: `) + literal(item, scalar, step, inner),
  );
  const [open, close] = list ? "[]" : "{}";
  const line = open + items.join(", ") + close;
  const flat = list && value.every((item) => typeof item !== "object");
  return flat || inner.length + line.length <= WIDTH
    ? line
    : `${open}\n${inner}${items.join(`,\n${inner}`)}\n${indent}${close}`;
}

export function json(value) {
  return literal(value, JSON.stringify, "  ");
}

/** A number such as 1e999 is refused, since it would be sent as null, which means the default. */
export function parseJson(text) {
  return JSON.parse(text, (_, value) => {
    if (value === Infinity || value === -Infinity) throw new SyntaxError("A number is too large.");
    return value;
  });
}

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
const serviceUrl = () => new URL(".", location.href).href.slice(0, -1);

export function curl(request) {
  const url = quoted(`${serviceUrl()}/v1/${isSweep(request) ? "sweeps" : "jobs?wait=60"}`);
  return [`curl ${url}`, '-H "Authorization: Bearer $QBM_KEY"', `-d ${quoted(json(request))}`].join(
    " \\\n  ",
  );
}

/** A training file in `uploaded` that needed no options is uploaded by the program too. */
export function python(request, uploaded) {
  const write = (value, indent) =>
    literal(value, (plain) => PYTHON_WORDS.get(plain) ?? JSON.stringify(plain), "    ", indent);
  const { job: spec, ...sweep } = isSweep(request) ? request : { job: request };
  const source = uploaded.get(spec?.dataset?.id);
  const file = source && !Object.keys(source.options).length && source.file;
  const job = file ? { ...spec, dataset: { ...spec.dataset, id: new Expression("table.id") } } : spec;
  const keywords = Object.entries(sweep).map(([name, value]) => `    ${name}=${write(value, "    ")},`);
  const run = isSweep(request)
    ? ["sweep = client.sweep(", `    ${write(job, "    ")},`, ...keywords, ").wait()"]
    : [`result = client.run(${write(job)})`];
  return [
    "import os\n\nfrom qbm_client import Client\n",
    `client = Client(${write(serviceUrl())}, os.environ["QBM_KEY"])`,
    ...(file ? [`table = client.upload(${write(file.name)})`] : []),
    ...run,
  ].join("\n");
}
