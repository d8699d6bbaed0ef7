// One sweep: a figure over its grid, and its table.

import { blob, get, send } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { figureDefinitions } from "../core/figures.js";
import { brief, count, moment, number, title } from "../core/format.js";
import { poll } from "../core/lifetime.js";
import { go, link } from "../core/router.js";
import { session } from "../core/session.js";
import { Board } from "../plots/board.js";
import { landscape } from "../plots/landscape.js";
import { download, heading } from "../widgets/blocks.js";
import { button, labeled, menu } from "../widgets/controls.js";
import { confirmed } from "../widgets/dialog.js";
import { shareButton } from "../widgets/job-actions.js";
import { STATUSES, badge, figureNames, unfinished } from "../widgets/job-status.js";

const OTHER_FIGURES = 3;
const MOST_OBSERVABLES = 12;
const GOALS = [
  ["", "neither"],
  ["min", "lowest"],
  ["max", "highest"],
];

export const sweepName = (sweep) => sweep.name ?? `Sweep ${sweep.id.slice(-6)}`;

export function tally(sweep) {
  const { counts, jobs } = sweep;
  const text = STATUSES.filter((status) => counts[status]).map(
    (status) => `${number(counts[status])} ${status}`,
  );
  const ended = STATUSES.reduce(
    (sum, status) => sum + (unfinished({ status }) ? 0 : (counts[status] ?? 0)),
    0,
  );
  const bar = unfinished(sweep) && h("progress", { value: ended / jobs.length, "aria-label": "Progress" });
  return h("span.standing", bar, h("span", text.join(", ")));
}

const rowLink = ({ jobs }) =>
  jobs.length > 1 ? link("/compare", { job: jobs.map(({ id }) => id) }) : link(`/jobs/${jobs[0].id}`);

/** Two significant digits, which is all that a few seeds can give. */
function deviation(value) {
  if (value !== 0 && (value < 1e-3 || value >= 1e6)) return value.toExponential(1).replace("-", "−");
  return value === 0 || value >= 10 ? number(+value.toPrecision(2)) : value.toPrecision(2);
}

function tablePanel({ data, by, goal }, paths, figures, onDownload) {
  const observables = figures.filter((name) => name.startsWith("observables.")).slice(0, MOST_OBSERVABLES);
  const wanted = new Set([by, ...observables, ...figures.slice(0, OTHER_FIGURES), "seconds.compute"]);
  const shown = [...wanted].filter((name) => figures.includes(name));
  const setting = (path) => ({
    name: path,
    value: (row) => row.settings[path],
    cell: (row) => brief(row.settings[path], 60),
  });
  const figure = (name) => ({
    name: title(name),
    look: "numeric",
    value: ({ mean }) => mean[name],
    cell: ({ mean, std, best }) => [
      best && name === by && [h("span.badge.succeeded", "Best"), " "],
      number(mean[name]),
      std[name] != null && h("span.note", ` ± ${deviation(std[name])}`),
    ],
  });
  const jobs = (row) => h("a", { href: rowLink(row) }, `${row.succeeded} of ${row.jobs.length} succeeded`);
  const ranking = goal ? ` Best is the ${goal === "max" ? "highest" : "lowest"} of “${title(by)}”.` : "";
  return {
    name: "Table",
    wide: true,
    note: `Means and standard deviations over the seeds.${ranking} The CSV has every figure.`,
    actions: button("Download CSV", onDownload, "small"),
    table: {
      columns: [...paths.map(setting), ...shown.map(figure), { name: "Jobs", cell: jobs }],
      rows: data,
      pageSize: 25,
    },
  };
}

function buttons(sweep, onChange) {
  const path = `v1/sweeps/${sweep.id}`;
  const post = (verb) => () => send("POST", `${path}/${verb}`).then(onChange);
  const consequence = `Its ${count(sweep.jobs.length, "job")} are deleted for good. Their models stay.`;
  const remove = () =>
    confirmed("Delete this sweep?", consequence, "Delete", () =>
      send("DELETE", path).then(() => go("/sweeps")),
    );
  return [
    h("a.button", { href: link("/jobs", { sweep_id: sweep.id }) }, "List its jobs"),
    shareButton("sweeps", sweep, onChange),
    session.owns(sweep) && [
      (sweep.counts.cancelled > 0 || sweep.counts.failed > 0) && button("Resume", post("resume")),
      unfinished(sweep) ? button("Cancel", post("cancel")) : button("Delete", remove, "danger"),
    ],
  ];
}

export async function sweepPage({ id }) {
  const [head, board] = [h("div"), new Board()];
  const view = { by: null, goal: null, x: null, y: null };
  const definitions = await figureDefinitions();
  let sweep;

  /** The CSV marks the row that the page marks. */
  async function save() {
    const { by, goal } = view;
    download(`${id}.csv`, await blob(`v1/sweeps/${id}/table`, { format: "csv", by, goal }));
  }

  function chooser(label, name, options, chosen) {
    function choose(value) {
      Object.assign(view, name === "by" && { goal: null }, { [name]: value });
      refresh();
    }
    return labeled(label, menu(options, chosen, choose));
  }

  function figurePanel(table, paths, figures) {
    const by = table.by ?? figures[0];
    const varied = paths.filter((path) => sweep.grid[path].length > 1);
    if (!by || !varied.length) return null;
    const x = view.x ?? varied[0];
    const others = varied.filter((path) => path !== x);
    const y = others.includes(view.y) ? view.y : others[0];
    const options = (names) => names.map((path) => [path, path]);
    const cells = table.goal
      ? "Each cell is the best over the other settings."
      : "The other settings have their first values.";
    return {
      name: y ? "Heat map" : "Curve",
      wide: true,
      note: [definitions.get(by)?.meaning, others.length > 1 && cells, "Click a point for its jobs."]
        .filter(Boolean)
        .join(" "),
      actions: [
        chooser(
          "Show",
          "by",
          figures.map((name) => [name, title(name)]),
          by,
        ),
        table.by && !definitions.get(by)?.goal && chooser("best is", "goal", GOALS, table.goal ?? ""),
        y && [chooser("across", "x", options(varied), x), chooser("and up", "y", options(others), y)],
      ],
      figure: landscape(sweep.grid, table.data, {
        by,
        goal: table.goal,
        x,
        y,
        onRow: (row) => (location.hash = rowLink(row)),
      }),
    };
  }

  async function update() {
    const path = `v1/sweeps/${id}`;
    sweep = await get(path);
    const table = await get(`${path}/table`, { by: view.by, goal: view.goal });
    const paths = Object.keys(table.data[0]?.settings ?? {});
    const figures = figureNames(table.data.reduce((all, { mean }) => Object.assign(all, mean), {}));
    const below = [h("span", `${sweep.owner}, ${moment(sweep.created_at)}`), tally(sweep)];
    fill(
      head,
      heading(sweepName(sweep), { beside: badge(sweep), below, actions: buttons(sweep, () => refresh()) }),
    );
    board.show([figurePanel(table, paths, figures), tablePanel(table, paths, figures, save)]);
  }

  // The table of a large sweep is costly to make, and is asked for less often.
  const refresh = await poll(update, () => (unfinished(sweep) ? 1 + sweep.jobs.length / 1000 : 30));
  return [head, board.element];
}
