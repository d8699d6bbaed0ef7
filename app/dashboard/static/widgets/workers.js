// The workers that are alive, in one line.

import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { bytes, count } from "../core/format.js";

function describe({ host, ready, error, slots, busy_slots, cores, memory_bytes }) {
  if (error) return h("span.worker.missing", `${host} cannot run jobs: ${error}.`);
  const load = ready ? `${busy_slots} of ${count(slots, "slot")} busy` : "starting its engine";
  const text = `${host}: ${load} · ${count(cores, "core")} · ${bytes(memory_bytes)}`;
  return h(`span.worker.${ready ? "ready" : "starting"}`, text);
}

export function workersStrip() {
  const element = h("span.workers", { role: "group", "aria-label": "Workers" });
  async function update() {
    const { data: workers } = await get("v1/workers");
    const none = h(
      "span.worker.missing",
      "No worker is running, so jobs wait. Start one with ",
      h("code", "qbm worker"),
      ".",
    );
    fill(element, workers.length ? workers.map(describe) : none);
  }
  return { element, update };
}
