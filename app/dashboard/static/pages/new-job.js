// Writing a job: from an example, a file, a stored table or model, or another job.

import { get, send } from "../core/api.js";
import { h } from "../core/dom.js";
import { debounced } from "../core/lifetime.js";
import { go } from "../core/router.js";
import { showFaults } from "../form/fields.js";
import { jobForm } from "../form/job-form.js";
import { appraise, costs, objection, requestCard } from "../form/request.js";
import { bodyOf, expanded, sparse } from "../form/schema.js";
import { starters } from "../form/starters.js";
import { card, heading } from "../widgets/blocks.js";
import { button } from "../widgets/controls.js";

const PAUSE_SECONDS = 0.2;

async function firstSpec(schema, query) {
  if (query.has("clone")) {
    return expanded(sparse(schema, (await get(`v1/jobs/${encodeURIComponent(query.get("clone"))}`)).spec));
  }
  const type = query.get("type") ?? "train";
  const rows = schema.members.get(type)?.properties.dataset && { dataset: { type: "stored" } };
  if (query.has("model")) return { type, model_id: query.get("model"), ...rows };
  return {
    type,
    dataset: query.has("dataset") ? { type: "stored", id: query.get("dataset") } : "bars_and_stripes",
  };
}

export async function newJobPage({ query }) {
  const [schema, examples] = await Promise.all([bodyOf("post", "/v1/jobs"), get("v1/examples")]);
  const [form, verdict] = [h("div.stack.form"), h("div", { role: "status" })];
  const request = requestCard(replace);
  let spec, idempotencyKey;

  function judge({ estimate, problem }) {
    verdict.replaceChildren(estimate ? costs(estimate) : objection(problem, spec, replace));
    showFaults(form, problem?.errors ?? []);
    verdict.ariaBusy = null;
  }
  const check = debounced(async () => {
    const asked = spec;
    const answer = await appraise(asked);
    if (asked === spec) judge(answer);
  }, PAUSE_SECONDS);

  function change(changed) {
    spec = changed;
    idempotencyKey = crypto.getRandomValues(new Uint32Array(4)).join("-");
    verdict.ariaBusy = "true";
    request.show(spec);
    check();
  }
  function replace(other) {
    const retyping = form.contains(document.activeElement);
    change(other);
    form.replaceChildren(...jobForm(schema, spec, change, replace).filter(Boolean));
    if (retyping) form.querySelector("[name=type]").focus();
  }
  function useDataset({ id, name }) {
    const takesData = schema.members.get(spec.type)?.properties.dataset;
    replace({ ...(takesData ? spec : { type: "train" }), name, dataset: { type: "stored", id } });
  }
  async function submit() {
    try {
      go(`/jobs/${(await send("POST", "v1/jobs", spec, idempotencyKey)).id}`);
    } catch (error) {
      if (error.problem?.status !== 422) throw error;
      judge(error);
    }
  }

  replace(await firstSpec(schema, query));
  const needsNoFile = (example) => expanded(example.spec.dataset)?.type !== "stored";
  const jobs = examples.data.filter((example) => schema.members.has(example.spec.type)).filter(needsNoFile);
  return [
    heading("New job"),
    h(
      "div.workbench",
      h(
        "div.stack",
        await starters(jobs, { onExample: replace, onDataset: useDataset }),
        card("Settings", {}, form),
      ),
      h(
        "div.stack.beside",
        card("Estimate", {}, verdict, button("Submit", submit, "primary.large")),
        request.element,
      ),
    ),
  ];
}
