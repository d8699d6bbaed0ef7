// Which panels a result gets. Each view looks for the fields that it can draw, whatever the type of job.

import { absent, blob, everything } from "../core/api.js";
import { csv, resultCsv } from "../core/csv.js";
import { h } from "../core/dom.js";
import { brief, number, title } from "../core/format.js";
import { settingsOf } from "../core/specs.js";
import { json } from "../form/snippets.js";
import { download, facts, listing } from "../widgets/blocks.js";
import { button, copyButton } from "../widgets/controls.js";
import { figureNames } from "../widgets/job-status.js";
import { circuit } from "./circuit.js";
import { classifier } from "./classifiers.js";
import { clusters } from "./clusters.js";
import { distribution } from "./distribution.js";
import { evolution, expectations } from "./evolution.js";
import { features, hamiltonian } from "./hamiltonian.js";
import { predictions, samples, scores } from "./rows.js";
import { sampler } from "./sampler.js";
import { spectrum } from "./spectrum.js";

const VIEWS = [
  classifier,
  clusters,
  spectrum,
  distribution,
  sampler,
  samples,
  predictions,
  scores,
  hamiltonian,
  features,
  evolution,
  expectations,
  figures,
  circuit,
  downloads,
];

/** A view takes the `job`, its `result`, its `model` and `artifact(name)`, and gives a panel, several, or none. */
export async function panelsOf({ job, result, model }) {
  async function artifact(name) {
    const path = `v1/jobs/${job.id}/artifacts/${name}`;
    return result.artifacts.includes(name) ? blob(path, { partial: true }).catch(absent) : null;
  }
  return (await Promise.all(VIEWS.map((view) => view({ job, result, model, artifact })))).flat();
}

function figures({ job, result: { settings, baseline, usage, observables, stop_reason } }) {
  const final = settingsOf([{ ...settings, baseline, usage }]).filter(
    ({ values }) => values[0] !== undefined,
  );
  const rows = [
    ...figureNames(job.summary).map((name) => [title(name), number(job.summary[name])]),
    ...Object.entries(observables ?? {}).map(([name, value]) => [`⟨${name}⟩`, number(value)]),
    stop_reason && ["Why it stopped", title(stop_reason)],
    ...final.map(({ path, values: [value] }) => [
      title(path),
      typeof value === "number" ? number(value) : brief(value, 40),
    ]),
  ];
  return { name: "Figures and final settings", body: facts(rows) };
}

function downloads({ job, result }) {
  const [path, partial] = [`v1/jobs/${job.id}`, true];
  const file = (name, save) => button(name, () => save(name), "small.file");
  const stored = (name, where) => file(name, async () => download(name, await blob(where, { partial })));
  const table = (name, rows, column) => file(name, async () => download(name, csv(await rows(), column)));
  const buttons = [
    stored("result.json", `${path}/result`),
    result.samples && file("samples.csv", (name) => download(name, resultCsv(result))),
    result.predictions && file("predictions.csv", (name) => download(name, resultCsv(result))),
    job.progress?.iteration > 0 &&
      table("metrics.csv", () => everything(`${path}/metrics`, { limit: 100_000 })),
    result.artifacts.map((name) => stored(name, `${path}/artifacts/${name}`)),
  ];
  return { name: "Downloads", wide: true, body: h("div.actions", buttons) };
}

export function specPanel({ spec }) {
  const listed = listing(json(spec), "The spec");
  return {
    name: "Spec",
    wide: true,
    note: "With defaults and the seed filled in. Submitted again, it gives the same result on a simulator.",
    body: h("details", h("summary", "Show it"), h("div.stack", listed, h("div", copyButton(listed)))),
  };
}
