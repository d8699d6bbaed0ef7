// The small pieces that every page is made of.

import { h } from "../core/dom.js";
import { ago, moment } from "../core/format.js";

const TOAST_SECONDS = 8;

export function heading(name, { beside, below, actions } = {}) {
  return h(
    "div.heading",
    h("div.headline", h("h1", name), beside),
    h("div.actions", actions),
    below && h("p.byline", below),
  );
}

export function card(name, { note, actions }, ...content) {
  return h("section.card", { "aria-label": name }, h("header", caption(name, note, actions)), content);
}

export function caption(name, note, actions) {
  return [h("div", h("h2", name), note && h("p.note", note)), actions && h("div.actions", actions)];
}

/** `tone` is "warning", "bad" or "plain". */
export function callout(tone, lead, ...rest) {
  const paragraphs = [h("strong", lead), ...rest].filter(Boolean).map((part) => h("div", part));
  return h(`div.callout.${tone}`, paragraphs);
}

export function toast(content, tone = "plain") {
  const element = h(`p.toast.${tone}`, content);
  document.querySelector("#toasts").append(element);
  setTimeout(() => element.remove(), TOAST_SECONDS * 1000);
}

/** Pairs of a name and a value. A pair that is false is left out. */
export function facts(pairs, look = "facts") {
  const items = pairs.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value)));
  return h(`dl.${look}`, items);
}

export function when(time) {
  return h("time", { datetime: time, title: moment(time) }, ago(time));
}

/** A docstring, with what stands between backticks as code. */
export function prose(text) {
  return text.split("`").map((part, i) => (i % 2 ? h("code", part) : part));
}

/** Text in a box that scrolls, by keyboard too. */
export function listing(text, label) {
  return h("pre", { tabindex: 0, role: "group", "aria-label": label }, text);
}

/** A link cannot carry the key, so a file is fetched first and then handed to the browser. */
export function download(name, blob) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
