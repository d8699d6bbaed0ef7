// Where a new job starts from: an example, or a file of the user's own.

import { h } from "../core/dom.js";
import { title } from "../core/format.js";
import { card } from "../widgets/blocks.js";
import { labeled, menu } from "../widgets/controls.js";
import { dropZone } from "./files.js";

export function starters(examples, { onExample, onFile }) {
  const names = examples.map(({ name, spec }) => [name, spec.name ?? title(name.replaceAll("-", " "))]);
  const choose = (chosen) => chosen && onExample(examples.find(({ name }) => name === chosen).spec);
  function take(...given) {
    example.value = "";
    return onFile(...given);
  }
  const example = menu([["", "Choose…"], ...names], "", choose);
  const ways = h("div.starters", dropZone(take), h("div.example", labeled("Or an example", example)));
  return card("Start from", {}, ways);
}
