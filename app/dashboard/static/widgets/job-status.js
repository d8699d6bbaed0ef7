// How a job is named, and how it stands.

import { h } from "../core/dom.js";
import { duration, number, secondsBetween, title } from "../core/format.js";
import { link } from "../core/router.js";

export const STATUSES = ["queued", "running", "cancelling", "succeeded", "failed", "cancelled"];

/** A result's figures, the most telling first. */
const TELLING = [
  "metrics.test_accuracy",
  "metrics.baseline_test_accuracy",
  "metrics.accuracy",
  "metrics.test_log_likelihood",
  "metrics.kl_divergence",
  "metrics.relative_entropy",
  "quality.fidelity",
  "quality.exact_kl_divergence",
  "metrics.baseline_kl_divergence",
  "metrics.loss",
  "metrics.log_likelihood",
  "metrics.energy",
];

export function unfinished({ status }) {
  return STATUSES.indexOf(status) < STATUSES.indexOf("succeeded");
}

export function badge({ status }) {
  return h(`span.badge.${status}`, title(status));
}

/** The name of a job, a dataset or a model. One that has none goes by its type and the end of its id. */
export function nameOf({ name, type, id }) {
  return name ?? `${title(type)} ${id.slice(-6)}`;
}

export function jobLink(job) {
  return h("a.name", { href: link(`/jobs/${job.id}`) }, nameOf(job));
}

export function tags(job) {
  return (job.spec.tags ?? []).map((tag) => h("a.tag", { href: link("/jobs", { tag }) }, tag));
}

/** What a job does, in a few words: its type and its main choices. */
export function outline({ type, spec }) {
  const choices = [spec.dataset, spec.model, spec.preparation, spec.preparation?.backend ?? spec.backend];
  const names = choices.map((choice) => choice?.type).filter((name) => name && name !== "statevector");
  return [type, ...names].map(title).join(" · ");
}

/** The dotted names of a job's numbers, the most telling first. */
export function figureNames(summary) {
  const names = Object.keys(summary ?? {}).filter((name) => typeof summary[name] === "number");
  return [...new Set([...TELLING.filter((name) => names.includes(name)), ...names])];
}

/** Those worth a glance. An exact state is not compared with itself. */
export function headlines({ summary, spec }) {
  const wanted = spec.preparation?.type === "exact" ? /^metrics\./ : /^(metrics|quality)\./;
  return figureNames(summary).filter((name) => wanted.test(name));
}

/** The seconds that a job has run, without waits and pauses; null before it has begun. */
export function runningTime(job) {
  return job.run_seconds || null;
}

/** An unfinished job's place in the queue, or how far it has come. */
export function standing(job) {
  if (job.status === "queued") {
    const wait = job.estimated_start_at ? -secondsBetween(job.estimated_start_at) : 0;
    const reason = job.waiting_for
      ? `waiting for ${job.waiting_for}`
      : wait > 1 && `starts in about ${duration(wait)}`;
    const place = job.queue_position && `No. ${number(job.queue_position)} in the queue`;
    return h("div.standing", h("span", [place, reason].filter(Boolean).join(", ")));
  }
  const { fraction, message = "Starting" } = job.progress ?? {};
  return h("div.standing", h("progress", { value: fraction, "aria-label": "Progress" }), h("span", message));
}
