// What a job does with each column of a table, and how the user's choices change a `stored` dataset.

import { expanded, withField } from "./schema.js";

/**
 * `role` is "bits" for the training data of a model of bits, "numbers" for that of a learner that takes
 * numbers, and "given" where the training data or a stored model has decided how the columns are encoded.
 * The methods that make a choice return the changed spec.
 */
export class Columns {
  constructor(table, spec, role) {
    Object.assign(this, { table, spec, role, all: table.columns });
    this.byName = new Map(this.all.map((column) => [loose(column.name), column]));
    for (const column of this.all) this.byName.set(column.name, column);
    const rules = Object.entries(spec.encodings ?? {});
    this.rules = new Map(rules.map(([name, rule]) => [this.find(name), expanded(rule)]));
    this.listed = Array.isArray(spec.columns)
      ? spec.columns.map((name) => this.find(name)).filter(Boolean)
      : null;
    this.target = this.find(spec.target);
    this.weights = this.#weights();
    const chosen = this.listed ?? this.all.filter((column) => this.#usedByDefault(column));
    this.used = new Set(chosen.filter((column) => this.rules.get(column)?.type !== "ignored"));
    this.used.delete(this.target);
  }

  /** A column by its name or position, as the service finds it. */
  find(given) {
    if (typeof given !== "string") return Number.isInteger(given) ? this.all[given] : undefined;
    return (
      this.byName.get(given) ??
      this.byName.get(loose(given)) ??
      (/^\d+$/.test(given) ? this.all[given] : undefined)
    );
  }

  get areFeatures() {
    return this.role === "numbers" || Boolean(this.target);
  }

  /** The encoding that a column has without a rule of the user's. */
  usual(column) {
    const { kind, encoding } = column;
    if (column === this.target) return { type: "class" };
    const asNumber = ["category", "bins", ...(this.role === "numbers" ? ["binary"] : [])].includes(
      encoding.type,
    );
    return this.areFeatures && kind !== "text" && asNumber ? { type: "number" } : encoding;
  }

  #weights() {
    if (this.spec.weights != null) return this.find(this.spec.weights);
    const usual = this.find(this.table.weights);
    return usual === this.target || this.rules.has(usual) || this.listed?.includes(usual) ? undefined : usual;
  }

  #usedByDefault(column) {
    if (column === this.weights) return false;
    if (this.rules.has(column)) return true;
    return (
      column.encoding.type !== "ignored" &&
      !(this.role === "numbers" && column.kind === "text" && !this.target)
    );
  }

  /** Use just these columns, in this order. The others lose their rules, which would bring them back in. */
  using(columns, spec = this.spec) {
    const wanted = new Set(columns);
    const stays = (column, rule) =>
      column === this.find(spec.target) || (wanted.has(column) && expanded(rule)?.type !== "ignored");
    const rules = Object.entries(spec.encodings ?? {}).filter(([name, rule]) => stays(this.find(name), rule));
    const encodings = rules.length ? Object.fromEntries(rules) : undefined;
    const unlisted = withField(withField(spec, "encodings", encodings), "columns", undefined);
    const { used, target } = new Columns(this.table, unlisted, this.role);
    const [usual, listed] = [[...used], columns.filter((column) => column !== target)];
    const same = usual.length === listed.length && usual.every((column, i) => column === listed[i]);
    return same ? unlisted : { ...unlisted, columns: listed.map(({ name }) => name) };
  }

  ticking(column, on, spec = this.spec) {
    if (this.used.has(column) === on) return this.using([...this.used], spec);
    const others = [...this.used].filter((each) => each !== column);
    const place = others.findLastIndex((each) => this.all.indexOf(each) < this.all.indexOf(column)) + 1;
    return this.using(on ? others.toSpliced(place, 0, column) : others, spec);
  }

  /** A rule ticks its column. Without one, a column that the upload ignored cannot be used. */
  encoding(column, rule) {
    const others = Object.entries(this.spec.encodings ?? {}).filter(([name]) => this.find(name) !== column);
    const encodings = withField(Object.fromEntries(others), column.name, rule);
    const on = Boolean(rule) || (this.used.has(column) && column.encoding.type !== "ignored");
    return this.ticking(column, on, { ...this.spec, encodings });
  }

  /** The new target loses its rule as a feature, and the old one is used like any other column again. */
  predicting(column) {
    const rules = Object.entries(this.spec.encodings ?? {}).filter(([name]) => this.find(name) !== column);
    const encodings = rules.length ? Object.fromEntries(rules) : undefined;
    const spec = withField(withField(this.spec, "encodings", encodings), "target", column?.name);
    if (!this.listed) return spec;
    const freed = (each) => each === this.target && each.encoding.type !== "ignored";
    return this.using(
      this.all.filter((each) => this.used.has(each) || freed(each)),
      spec,
    );
  }

  countingBy(column) {
    const usual = column === this.find(this.table.weights);
    const spec = withField(this.spec, "weights", usual ? undefined : (column?.name ?? false));
    if (!this.listed && !this.rules.has(column)) return spec;
    return this.using(
      [...this.used].filter((each) => each !== column),
      spec,
    );
  }

  /**
   * The same choices for another table, as far as it has the same columns; its other columns are used as
   * usual. In another reading of the same file, a column may have a new name, and is then found by position.
   */
  carriedTo(table, sameFile) {
    const blank = new Columns(table, { type: "stored", id: table.id }, this.role);
    const byPosition = sameFile && table.columns.length === this.all.length;
    const inNew = (column) =>
      column && (byPosition ? table.columns[this.all.indexOf(column)] : blank.byName.get(column.name));
    const rules = [...this.rules].filter(([column]) => inNew(column));
    const choices = {
      target: inNew(this.target)?.name,
      weights: this.spec.weights === false ? false : inNew(this.find(this.spec.weights))?.name,
      encodings: rules.length
        ? Object.fromEntries(rules.map(([column, rule]) => [inNew(column).name, rule]))
        : undefined,
    };
    const spec = Object.entries(choices).reduce((all, choice) => withField(all, ...choice), blank.spec);
    if (!this.listed) return spec;
    const known = new Set(this.all.map(inNew));
    const carried = new Columns(table, spec, this.role);
    const added = [...carried.used].filter((column) => !known.has(column));
    return carried.using([...[...this.used].map(inNew).filter(Boolean), ...added]);
  }
}

function loose(name) {
  return name
    .replace(/[\s_-]+/g, " ")
    .trim()
    .toLowerCase();
}
