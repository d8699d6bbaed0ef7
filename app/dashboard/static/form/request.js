// The request that the form amounts to, as JSON that can be edited, as a curl command, and as Python.

import { fill, h } from "../core/dom.js";
import { card, listing } from "../widgets/blocks.js";
import { copyButton, switcher } from "../widgets/controls.js";
import { curl, json, parseJson, python } from "./snippets.js";
import { uploaded } from "./uploads.js";

/** `onEdit` gets the request as it was edited. While the text is no request, `onFault` gets the reason. */
export function requestCard(onEdit, onFault) {
  let [language, request, typed] = ["JSON", {}, null];
  const [code, body] = [listing("", "Request"), h("div.stack")];
  const editor = h("textarea.code", { "aria-label": "The spec as JSON", spellcheck: "false", oninput: read });

  function read() {
    let edited;
    try {
      edited = parseJson(editor.value);
    } catch (error) {
      return refuse(error.message);
    }
    if (edited?.constructor !== Object) return refuse("A spec is an object, in braces.");
    onEdit((typed = edited));
  }
  function refuse(reason) {
    editor.ariaInvalid = "true";
    onFault(`The JSON under Request is not valid. ${reason}`);
  }
  function draw() {
    fill(code, { JSON: json, curl, Python: python }[language](request, uploaded));
    const shown = language === "JSON" ? editor : code;
    if (body.firstChild !== shown) body.replaceChildren(shown);
  }
  function show(latest) {
    request = latest;
    if (request !== typed) editor.value = json(request);
    editor.ariaInvalid = null;
    editor.rows = Math.min(22, editor.value.split("\n").length + 1);
    draw();
  }
  function choose(name) {
    language = name;
    draw();
  }
  const actions = [switcher(["JSON", "curl", "Python"], language, choose, "Language"), copyButton(code)];
  return { element: card("Request", { actions }, body), show };
}
