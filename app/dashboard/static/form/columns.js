// What a job does with each column of a table, and how the user's choices change a `stored` dataset.
// The defaults are those of the engine's `Tabular.layout`, and the tests compare the two.

import { expanded, shortened, withField } from "./schema.js";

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
    this.used.delete(this.weights);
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
    if (!this.areFeatures || kind === "text" || encoding.type === "ignored") return encoding;
    const staysBinary =
      encoding.type === "binary" && (this.role !== "numbers" || encoding.values.includes(""));
    return staysBinary ? encoding : { type: "number" };
  }

  #weights() {
    if (this.spec.weights != null) return this.find(this.spec.weights);
    const usual = this.find(this.table.weights);
    const ruled = this.rules.has(usual) && this.rules.get(usual)?.type !== "ignored";
    return usual === this.target || ruled || this.listed?.includes(usual) ? undefined : usual;
  }

  #usedByDefault(column) {
    if (this.rules.has(column)) return true;
    return (
      column.encoding.type !== "ignored" &&
      !(this.role === "numbers" && column.kind !== "number" && !this.target)
    );
  }

  /** Use just these columns, in this order. The others lose their rules, which would bring them back in. */
  using(columns, spec = this.spec, rules = this.rules) {
    const [wanted, target] = [new Set(columns), this.find(spec.target)];
    const stays = ([column, rule]) => column === target || (wanted.has(column) && rule?.type !== "ignored");
    const unlisted = withField(withRules(spec, [...rules].filter(stays)), "columns", undefined);
    const usual = [...new Columns(this.table, unlisted, this.role).used];
    const same = usual.length === columns.length && usual.every((column, i) => column === columns[i]);
    return same ? unlisted : { ...unlisted, columns: columns.map(({ name }) => name) };
  }

  /** The columns in use, with one more at its place in the table's order, or one fewer. */
  #usedWith(column, on) {
    const used = [...this.used];
    if (!on) return used.filter((each) => each !== column);
    const position = this.all.indexOf(column);
    const place = used.findLastIndex((each) => this.all.indexOf(each) < position) + 1;
    return this.used.has(column) ? used : used.toSpliced(place, 0, column);
  }

  #rulesWithout(column) {
    return [...this.rules].filter(([each]) => each !== column);
  }

  ticking(column, on) {
    return this.using(this.#usedWith(column, on));
  }

  /** A rule ticks its column. Without one, a column that the upload ignored cannot be used. */
  encoding(column, rule) {
    const on = Boolean(rule) || (this.used.has(column) && column.encoding.type !== "ignored");
    const rules = [...this.#rulesWithout(column), ...(rule ? [[column, expanded(rule)]] : [])];
    return this.using(this.#usedWith(column, on), this.spec, rules);
  }

  /** The new target loses its rule as a feature, and the old one is used like any other column again. */
  predicting(column) {
    const [spec, rules] = [withField(this.spec, "target", column?.name), this.#rulesWithout(column)];
    if (!this.listed) return withRules(spec, rules);
    const freed = this.target && this.target.encoding.type !== "ignored";
    const used = this.#usedWith(this.target, freed).filter((each) => each !== column);
    return this.using(used, spec, rules);
  }

  countingBy(column) {
    const usual = column === this.find(this.table.weights);
    const spec = withField(this.spec, "weights", usual ? undefined : (column?.name ?? false));
    return this.listed
      ? this.using(this.#usedWith(column, false), spec)
      : withRules(spec, this.#rulesWithout(column));
  }

  /**
   * The same choices for another table, as far as it has the same columns; its other columns are used as
   * usual. In another reading of the same file, a column may have a new name, and is then found by position.
   */
  carriedTo(table, sameFile) {
    const byPosition = sameFile && table.columns.length === this.all.length;
    const byName = new Map(table.columns.map((column) => [column.name, column]));
    const inNew = new Map(
      this.all.map((column, i) => [column, byPosition ? table.columns[i] : byName.get(column.name)]),
    );
    const weights = this.spec.weights === false ? false : inNew.get(this.find(this.spec.weights))?.name;
    const named = { type: "stored", id: table.id, target: inNew.get(this.target)?.name, weights };
    const spec = withRules(
      named,
      [...this.rules].map(([column, rule]) => [inNew.get(column), rule]),
    );
    if (!this.listed) return spec;
    const [carried, known] = [new Columns(table, spec, this.role), new Set(inNew.values())];
    const kept = [...this.used].map((column) => inNew.get(column)).filter(Boolean);
    return carried.using([...kept, ...[...carried.used].filter((column) => !known.has(column))]);
  }
}

/** A spec whose `encodings` are these pairs of a column and its rule. */
function withRules(spec, rules) {
  const named = rules
    .filter(([column, rule]) => column && rule)
    .map(([{ name }, rule]) => [name, shortened(rule)]);
  return withField(spec, "encodings", named.length ? Object.fromEntries(named) : undefined);
}

function loose(name) {
  return name
    .replace(/[\s_-]+/g, " ")
    .trim()
    .toLowerCase();
}
