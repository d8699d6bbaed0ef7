// Files that become datasets.

import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { leaving } from "../core/lifetime.js";

/** By dataset id, the `file` and the `options` that it was read with, for those uploaded in this tab. */
export const uploaded = new Map();

export async function upload(file, options = {}) {
  const form = new FormData();
  form.set("file", file);
  for (const [name, value] of Object.entries(options)) form.set(name, value);
  const dataset = await send("POST", "v1/datasets", form);
  uploaded.set(dataset.id, { file, options });
  return dataset;
}

/** A place to click for the browser's file chooser. It takes a file that is dropped anywhere on the page. */
export function dropZone(onFile) {
  const invitation = "Drop a table here, or choose a file";
  const text = h("strong", invitation);
  async function take(file) {
    if (!file) return;
    text.textContent = `Reading ${file.name}…`;
    try {
      await onFile(file);
    } finally {
      text.textContent = invitation;
      chooser.value = "";
    }
  }
  function drag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault(); // or the browser would leave the page for the file
    zone.classList.toggle("hovering", event.type === "dragover");
    if (event.type === "drop") take(event.dataTransfer.files[0]);
  }
  for (const type of ["dragover", "dragleave", "drop"]) addEventListener(type, drag, { signal: leaving() });
  const chooser = h("input.unseen", { type: "file", onchange: () => take(chooser.files[0]) });
  const zone = h("label.drop", chooser, text, h("span", "CSV, Excel, JSON or .npy"));
  return zone;
}
