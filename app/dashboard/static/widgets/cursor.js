// Paging through one of the API's lists, of which only one page is ever fetched.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { keep, kept } from "../core/router.js";
import { button } from "./controls.js";

export class Cursor {
  element = h("div.pager");
  #cursors; // the cursors that led to this page
  #next = null;

  /** `onTurn` is to call `fetch` again. */
  constructor(path, limit, onTurn) {
    Object.assign(this, { path, limit, onTurn });
    this.#cursors = kept(path) ?? [];
  }

  rewind() {
    this.#follow([]);
  }

  async fetch(filters) {
    const cursors = this.#cursors;
    const page = await get(this.path, { ...filters, limit: this.limit, cursor: cursors.at(-1) });
    if (cursors === this.#cursors && cursors.length && !page.data.length) this.#follow(cursors.slice(0, -1));
    if (cursors !== this.#cursors) return this.fetch(filters);
    this.#next = page.next_cursor;
    const turn = (label, to, disabled) =>
      button(label, () => (this.#follow(to()), this.onTurn()), "small", { disabled });
    const controls = [
      h("span", `Page ${cursors.length + 1}`),
      turn("Newer", () => cursors.slice(0, -1), !cursors.length),
      turn("Older", () => [...cursors, this.#next], !this.#next),
    ];
    fill(this.element, (this.#next || cursors.length > 0) && controls);
    return page.data;
  }

  #follow(cursors) {
    keep(this.path, (this.#cursors = cursors));
  }
}
