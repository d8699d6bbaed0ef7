// Paging through one of the API's lists, of which only one page is ever fetched.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { keep, kept } from "../core/router.js";
import { button } from "./controls.js";

export class Cursor {
  element = h("div.pager");
  #trail; // the cursors that led to this page
  #next = null;

  /** `onTurn` is to call `fetch` again. */
  constructor(path, limit, onTurn) {
    Object.assign(this, { path, limit, onTurn });
    this.#trail = kept(path) ?? [];
  }

  rewind() {
    this.#follow([]);
  }

  async fetch(filters) {
    const trail = this.#trail;
    const page = await get(this.path, { ...filters, limit: this.limit, cursor: trail.at(-1) });
    if (trail === this.#trail && trail.length && !page.data.length) this.#follow(trail.slice(0, -1));
    if (trail !== this.#trail) return this.fetch(filters);
    this.#next = page.next_cursor;
    const turn = (label, to, disabled) =>
      button(label, () => (this.#follow(to()), this.onTurn()), "small", { disabled });
    const controls = [
      h("span", `Page ${trail.length + 1}`),
      turn("Newer", () => trail.slice(0, -1), !trail.length),
      turn("Older", () => [...trail, this.#next], !this.#next),
    ];
    fill(this.element, (this.#next || trail.length > 0) && controls);
    return page.data;
  }

  #follow(trail) {
    keep(this.path, (this.#trail = trail));
  }
}
