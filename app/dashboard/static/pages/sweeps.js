// The list of sweeps.

import { h } from "../core/dom.js";
import { poll } from "../core/lifetime.js";
import { link } from "../core/router.js";
import { heading, when } from "../widgets/blocks.js";
import { Cursor } from "../widgets/cursor.js";
import { badge } from "../widgets/job-status.js";
import { Table } from "../widgets/table.js";
import { sweepName, tally } from "./sweep.js";

const PAGE_SIZE = 25;

export async function sweepsPage() {
  const identity = (sweep) => [
    h("a.name", { href: link(`/sweeps/${sweep.id}`) }, sweepName(sweep)),
    h(
      "p.note",
      Object.keys(sweep.grid)
        .map((path) => path.split(".").slice(-2).join("."))
        .join(" × "),
    ),
  ];
  const columns = [
    { name: "Sweep", cell: identity, look: "principal" },
    { name: "Status", cell: badge },
    { name: "Jobs", cell: tally },
    { name: "Owner", cell: ({ owner }) => owner, look: "optional" },
    { name: "Submitted", cell: ({ created_at }) => when(created_at), look: "optional" },
  ];
  const empty = "No sweeps yet. In the form for a new job, press Vary at any field.";
  const table = new Table("Sweeps", columns, { key: ({ id }) => id, empty });
  const cursor = new Cursor("v1/sweeps", PAGE_SIZE, () => refresh());
  const refresh = await poll(
    async () => table.show(await cursor.fetch()),
    () => 2,
  );
  return [
    heading("Sweeps", {
      below: "One job for each point of a grid of settings.",
      actions: h("a.button.primary", { href: link("/new") }, "New sweep"),
    }),
    h("div.card", table.element, cursor.element),
  ];
}
