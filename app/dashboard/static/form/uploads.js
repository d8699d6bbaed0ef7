// Files that become datasets.

import { nullIfAbsent, get, send } from "../core/api.js";

/**
 * By dataset id, the `file` and the `options` that it was read with, for those uploaded in this tab.
 * A dataset is `provisional` from the upload that created it until a job is submitted on it.
 */
export const uploaded = new Map();

export async function upload(file, options = {}) {
  const form = new FormData();
  form.set("file", file);
  for (const [name, value] of Object.entries(options)) {
    form.set(name, typeof value === "object" ? JSON.stringify(value) : value);
  }
  // The service answers a repeated upload with the dataset that the user has already.
  const [newest] = (await get("v1/datasets", { mine: true, limit: 1 })).data;
  const dataset = await send("POST", "v1/datasets", form);
  const created = !newest || Date.parse(dataset.created_at) > Date.parse(newest.created_at);
  uploaded.set(dataset.id, { provisional: created, ...uploaded.get(dataset.id), file, options });
  return dataset;
}

/**
 * Delete a misread dataset, unless the user had it before or has used it since, and give its name to the
 * new reading of the same file. Resolves to the new dataset.
 */
export async function replaceMisread(misread, dataset) {
  if (misread.id === dataset.id || !uploaded.get(misread.id).provisional) return dataset;
  uploaded.get(misread.id).provisional = false;
  const present = await get(`v1/datasets/${misread.id}`).catch(nullIfAbsent); // it may have been renamed
  if (!present || !(await send("DELETE", `v1/datasets/${misread.id}`).then(() => true, nullIfAbsent)))
    return dataset;
  const { provisional, options } = uploaded.get(dataset.id);
  if (!provisional || options.name) return dataset;
  return send("PATCH", `v1/datasets/${dataset.id}`, { name: present.name });
}

export const mentions = (request, id) => JSON.stringify(request).includes(id);

/** Note that a request was submitted, so that its datasets are never deleted as misread. */
export function keepDatasetsOf(request) {
  for (const [id, source] of uploaded) if (mentions(request, id)) source.provisional = false;
}
