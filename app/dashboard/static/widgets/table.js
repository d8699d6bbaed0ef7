// A table that can be updated in place, sorted, and paged.

import { arrange, fill, h } from "../core/dom.js";
import { number } from "../core/format.js";
import { keep, kept } from "../core/router.js";
import { button } from "./controls.js";

/**
 * A column has a `name` and a `cell(row)`; optionally a `look` (classes: "numeric", "optional" to drop it on
 * a narrow screen, "unnamed" to hide its name), and a `value(row)` that makes it sortable.
 * Only one page of rows is ever in the document, and a cell is replaced only when it changes.
 */
export class Table {
  #rows = [];
  #lines = new Map();
  #page;
  #order;
  #head = h("tr");
  #body = h("tbody");
  #foot = h("div.pager");

  constructor(label, columns, { key = (_, position) => position, pageSize = 50, empty = "None yet." } = {}) {
    Object.assign(this, { label, columns, key, pageSize, empty });
    [this.#page, this.#order] = kept(`table ${label}`) ?? [0, null];
    const table = h("table", h("thead", this.#head), this.#body);
    const scroller = h("div.scroller", { tabindex: 0, role: "group", "aria-label": label }, table);
    this.element = h("div.table", scroller, this.#foot);
  }

  show(rows = this.#rows, columns = this.columns) {
    if (columns.length !== this.columns.length) this.#lines.clear();
    [this.#rows, this.columns] = [rows, columns];
    this.#page = Math.max(0, Math.min(this.#page, Math.ceil(rows.length / this.pageSize) - 1));
    const first = this.#page * this.pageSize;
    const shown = this.#sorted().slice(first, first + this.pageSize);
    this.#lines = new Map(shown.map((row, position) => this.#line(row, this.key(row, position))));
    fill(
      this.#head,
      columns.map((column) => this.#heading(column)),
    );
    arrange(this.#body, [...this.#lines.values()]);
    fill(this.#foot, rows.length ? this.#pager(first, shown.length) : h("p.empty", this.empty));
    return this.element;
  }

  #sorted() {
    const column = this.columns.find(({ name }) => name === this.#order?.name);
    if (!column) return this.#rows;
    return this.#rows.toSorted((one, other) => {
      const [a, b] = [column.value(one), column.value(other)];
      if (a == null || b == null) return (a == null) - (b == null);
      return this.#order.sign * ((a > b) - (a < b));
    });
  }

  #line(row, key) {
    const line =
      this.#lines.get(key) ??
      h(
        "tr",
        this.columns.map(({ look }) => h(`td.${look ?? "text"}`)),
      );
    this.columns.forEach((column, i) => fill(line.cells[i], column.cell(row)));
    return [key, line];
  }

  #heading({ name, value, look = "text", head }) {
    const sign = this.#order?.name === name ? this.#order.sign : 0;
    const sort = () => {
      this.#order = { name, sign: this.#order?.name === name ? -this.#order.sign : 1 };
      this.#turnTo(0);
    };
    const content = head?.() ?? (value ? button(name, sort, "sorter") : h("span", name));
    const order = sign !== 0 && (sign > 0 ? "ascending" : "descending");
    return h(`th.${look}`, { scope: "col", "aria-sort": order }, content);
  }

  #pager(first, shown) {
    const total = this.#rows.length;
    const turn = (label, step, disabled) =>
      button(label, () => this.#turnTo(this.#page + step), "small", { disabled });
    if (total <= this.pageSize) return null;
    return [
      h("span", `${number(first + 1)}–${number(first + shown)} of ${number(total)}`),
      turn("Previous", -1, first === 0),
      turn("Next", 1, first + shown === total),
    ];
  }

  #turnTo(page) {
    this.#page = page;
    keep(`table ${this.label}`, [page, this.#order]);
    this.show();
  }
}

/** A sortable column of numbers. */
export function numeric(name, value, format = number) {
  return { name, value, cell: (row) => format(value(row)), look: "numeric" };
}

/** The buttons at the end of each row. */
export function actionColumn(cell) {
  return { name: "Actions", cell: (row) => h("div.actions", cell(row)), look: "unnamed" };
}
