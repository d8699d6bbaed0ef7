// A grid of cards that is updated in place.

import { arrange, fill, h } from "../core/dom.js";
import { caption } from "../widgets/blocks.js";
import { Table } from "../widgets/table.js";
import { Plot } from "./plot.js";

/**
 * A panel has a `name`, and any of: a `note`, `actions`, a `figure`, a `table` (`columns`, `rows`), a `body`,
 * `wide` to take a whole row, and `besideNext` to stand beside the next panel. A panel that is the same
 * object as last time is not drawn again.
 */
export class Board {
  element = h("div.board");
  #cards = new Map();

  show(given) {
    const panels = given.filter(Boolean);
    let besideAnother = false;
    const cards = panels.map((panel, i) => {
      if (!this.#cards.has(panel.name)) this.#cards.set(panel.name, new Card(panel.name));
      const card = this.#cards.get(panel.name).show(panel);
      const wide = Boolean(panel.wide || (!besideAnother && panels[i + 1]?.besideNext));
      card.classList.toggle("wide", wide);
      besideAnother = !wide && !besideAnother;
      return card;
    });
    arrange(this.element, cards);
  }
}

class Card {
  #header = h("header");
  #body = h("div.stack");
  #panel;
  #plot;
  #table;

  constructor(name) {
    this.element = h("section.card", { "aria-label": name });
  }

  show(panel) {
    if (panel === this.#panel) return this.element;
    const { name, note, actions, figure, table, body } = (this.#panel = panel);
    if (figure) (this.#plot ??= new Plot(name)).draw(figure);
    if (table) this.#table ??= new Table(name, table.columns, { pageSize: table.pageSize ?? 8 });
    const parts = [
      fill(this.#header, caption(name, note, actions)),
      figure && this.#plot.element,
      table && this.#table.show(table.rows, table.columns),
      body && fill(this.#body, body),
    ];
    arrange(this.element, parts.filter(Boolean));
    return this.element;
  }
}
