// The job or sweep that is being written. It is kept in the tab, so that it outlives a reload and Back.

import { address, remember } from "../core/router.js";
import { toast } from "../widgets/blocks.js";
import { expanded, memberOf, withField } from "./schema.js";
import { fromRequest, toRequest } from "./variation.js";

const PREFIX = "qbm-draft-";
const MOST_DRAFTS = 10;

export class Draft {
  /** What the form shows. */
  spec;
  /** The fields of a sweep's request other than its job. */
  sweep;
  /** What Submit sends. */
  request;
  /** The fields that the present type of job lacks, in case the user returns to a type that has them. */
  #setAside;
  #schema;
  #id = address().query.get("draft");

  /** The draft that the address names, or else a new one from `await firstSpec()`. */
  static async open(schema, firstSpec) {
    const draft = new Draft();
    const saved = JSON.parse(sessionStorage.getItem(PREFIX + draft.#id));
    if (!saved) draft.#id = null;
    [draft.#schema, draft.#setAside] = [schema, saved?.setAside ?? {}];
    draft.#load(saved?.request ?? (await firstSpec()));
    return draft;
  }

  /** The fields of the present type of job, by name. */
  get fields() {
    return memberOf(this.#schema, this.spec).properties;
  }

  /** Start over from a job's spec or a sweep's request. */
  replace(request) {
    this.#load(request);
    this.#save();
  }

  edit(spec, sweep = this.sweep) {
    [this.spec, this.sweep] = [withoutStaleObjective(this.spec, spec), sweep];
    this.request = toRequest(this.spec, sweep);
    this.#save();
  }

  retype(type) {
    const known = this.#schema.members.get(type).properties;
    const fields = Object.entries({ type, ...this.#setAside, ...this.spec });
    const { kept, others = [] } = Object.groupBy(fields, ([name]) => (name in known ? "kept" : "others"));
    this.#setAside = Object.fromEntries(others);
    this.edit({ ...Object.fromEntries(kept), type });
  }

  #load(request) {
    Object.assign(this, { request }, fromRequest(this.#schema, request));
  }

  #save() {
    if (!this.#id) {
      this.#id = Date.now();
      remember({ ...Object.fromEntries(address().query), draft: this.#id });
      const saved = Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX));
      for (const key of saved.sort().slice(0, -MOST_DRAFTS)) sessionStorage.removeItem(key);
    }
    const key = PREFIX + this.#id;
    try {
      sessionStorage.setItem(key, JSON.stringify({ request: this.request, setAside: this.#setAside }));
    } catch {
      if (sessionStorage.getItem(key) !== "null") toast("This job is too long to be kept over a reload.");
      sessionStorage.setItem(key, "null");
    }
  }
}

/** When a target is chosen or removed, drop an objective that was only the default for the old data. */
function withoutStaleObjective(before, spec) {
  const [had, has] = [before, spec].map(({ dataset }) => dataset?.target != null);
  const { type, ...settings } = expanded(spec.objective) ?? {};
  if (had === has || type !== (had ? "conditional" : "likelihood")) return spec;
  return withField(spec, "objective", Object.keys(settings).length ? settings : undefined);
}
