// Jobs side by side: their curves overlaid, their results, and where their specs differ.

import { nullIfAbsent, get } from "../core/api.js";
import { h } from "../core/dom.js";
import { figureDefinitions } from "../core/figures.js";
import { brief, count, number, title } from "../core/format.js";
import { poll } from "../core/lifetime.js";
import { settingsOf } from "../core/specs.js";
import { Board } from "../plots/board.js";
import { curve, curveControls, history, overIterations, seriesOf, wantsLogarithm } from "../plots/history.js";
import { escapeHtml } from "../plots/plot.js";
import { COLORS, color } from "../plots/style.js";
import { heading } from "../widgets/blocks.js";
import { checkbox, labeled } from "../widgets/controls.js";
import { badge, figureNames, jobLink, nameOf, unfinished } from "../widgets/job-status.js";

const MOST_JOBS = 24;
const DASHES = ["solid", "dash", "dot"];

function swatch(index) {
  const element = h("span.swatch");
  element.style.background = color(index);
  return element;
}

/** A table with a column for each job. A row has a `label` and one of `values` for each. */
function sideBySide(jobs, rows) {
  const column = (job, i) => ({
    name: job.id,
    head: () => [swatch(i), jobLink(job)],
    cell: ({ values }) => values[i],
    look: "even",
  });
  return {
    columns: [{ name: "Field", cell: ({ label }) => label, look: "unnamed.label" }, ...jobs.map(column)],
    rows,
    pageSize: 50,
  };
}

/** The values as text, with the best marked, unless they all print alike. */
function withBestMarked(values, goal) {
  const known = values.filter((value) => value != null);
  const contested = goal && new Set(known.map(number)).size > 1;
  const best = contested && number(goal === "min" ? Math.min(...known) : Math.max(...known));
  const hint = goal === "min" ? "Best: lower is better" : "Best: higher is better";
  return values
    .map(number)
    .map((text) => (text === best ? h("mark.best", { title: hint }, text, " ✓") : text));
}

export async function comparePage({ query }) {
  const ids = [...new Set(query.getAll("job"))];
  const [board, definitions] = [new Board(), await figureDefinitions()];
  const view = { series: null, logarithmic: null, range: null, everySetting: false };
  let jobs;
  function set(changes) {
    Object.assign(view, changes);
    refresh();
  }

  function curves(histories) {
    const available = seriesOf(histories.flat());
    const shared = (name) =>
      available.includes(name) && histories.every((rows) => rows.length < 2 || rows.at(-1)[name] != null);
    const series = view.series ?? ["kl_divergence", "loss"].find(shared) ?? available[0];
    if (!series) return null;
    const names = jobs.map(nameOf);
    const label = (i) =>
      escapeHtml(brief(names[i], 40)) +
      (names.indexOf(names[i]) === names.lastIndexOf(names[i]) ? "" : ` (${jobs[i].id.slice(-6)})`);
    const line = (i) => ({ color: color(i), dash: DASHES[Math.floor(i / COLORS.length)] });
    const traces = histories.map((rows, i) => curve(rows, series, label(i), line(i)));
    const logarithmic = view.logarithmic ?? wantsLogarithm(traces.flatMap(({ y }) => y));
    const figure = overIterations(traces, title(series), { logarithmic, onZoom: (range) => set({ range }) });
    const actions = curveControls(available, series, logarithmic, set);
    return { name: "Curves", wide: true, actions, figure: { ...figure, height: 360 + 10 * traces.length } };
  }

  function results() {
    const names = figureNames(Object.assign({}, ...jobs.map(({ summary }) => summary)));
    const rows = names.map((name) => {
      const { goal, meaning } = definitions.get(name) ?? {};
      const values = jobs.map(({ summary }) => summary?.[name]);
      return { label: h("span", { title: meaning }, title(name)), values: withBestMarked(values, goal) };
    });
    const sameData = settingsOf(jobs.map(({ spec: { dataset } }) => ({ dataset }))).every(({ same }) => same);
    return {
      name: "Results",
      wide: true,
      note: `A ✓ marks the best value, where one is better.${sameData ? "" : " The jobs' data differ, so a better figure need not mean a better model."}`,
      table: sideBySide(jobs, [{ label: "Status", values: jobs.map(badge) }, ...rows]),
    };
  }

  function specs() {
    const settings = settingsOf(jobs.map(({ spec }) => spec)).filter(({ path }) => path !== "name");
    const differing = settings.filter(({ same }) => !same);
    const rows = (view.everySetting ? settings : differing).map(({ path, values, same }) => ({
      label: h(same ? "code" : "code.differs", path),
      values: values.map((value) => brief(value)),
    }));
    return {
      name: "Differences",
      wide: true,
      note: `The specs differ in ${differing.length} of ${count(settings.length, "setting")}.`,
      actions: labeled(
        "Show all settings",
        checkbox(view.everySetting, (on) => set({ everySetting: on })),
      ),
      table: sideBySide(jobs, rows),
    };
  }

  async function update() {
    const found = ids
      .slice(0, MOST_JOBS)
      .map((id) => get(`v1/jobs/${encodeURIComponent(id)}`).catch(nullIfAbsent));
    jobs = (await Promise.all(found)).filter(Boolean);
    if (!jobs.length) throw new Error("There is nothing to show. Tick two or more jobs in the list.");
    const histories = await Promise.all(jobs.map((job) => history(job, view.range)));
    board.show([curves(histories), specs(), results()]);
  }

  const refresh = await poll(update, () => (jobs.some(unfinished) ? 1 : 30));
  const below =
    jobs.length < ids.length &&
    `You chose ${ids.length}. At most ${MOST_JOBS} are shown, and deleted jobs are left out.`;
  return [heading(`${count(jobs.length, "job")} side by side`, { below }), board.element];
}
