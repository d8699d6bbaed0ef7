// Where a new job starts from: an example, or a file of the user's own.

import { send } from "../core/api.js";
import { h } from "../core/dom.js";
import { title } from "../core/format.js";
import { callout, card } from "../widgets/blocks.js";
import { button, labeled, menu } from "../widgets/controls.js";
import { editorsOf } from "./fields.js";
import { bodyOf, fieldsOf } from "./schema.js";
import { dropZone, upload } from "./uploads.js";

export async function starters(examples, { onExample, onDataset }) {
  const readingFields = fieldsOf((await bodyOf("post", "/v1/datasets")).object).filter(
    ({ name }) => name !== "file",
  );
  const reading = h("div.stack");

  /** If the file was read wrongly, or not at all, the user can say how. The new reading replaces the old. */
  async function read(file, options = {}, replaced = null) {
    let [dataset, refusal] = [replaced, null];
    try {
      dataset = await upload(file, options);
      example.value = "";
      onDataset(dataset);
    } catch (error) {
      refusal = callout("bad", `${file.name} could not be read`, error.message);
    }
    const editors = readingFields.map(editorsOf(options, (changed) => (options = changed), "/upload"));
    const again = button("Read it again", () => read(file, options, dataset));
    const how = h(
      "details",
      h("summary", `Say how to read ${file.name}`),
      h("div.stack", h("div.fields", editors), h("div", again)),
    );
    reading.replaceChildren(...(refusal ? [refusal] : []), how);
    if (replaced && dataset !== replaced) await send("DELETE", `v1/datasets/${replaced.id}`);
  }

  const names = examples.map(({ name, spec }) => [name, spec.name ?? title(name.replaceAll("-", " "))]);
  const choose = (chosen) => chosen && onExample(examples.find(({ name }) => name === chosen).spec);
  const example = menu([["", "Choose…"], ...names], "", choose);
  const ways = h("div.starters", dropZone(read), h("div.example", labeled("Or an example", example)));
  return card("Start from", {}, ways, reading);
}
