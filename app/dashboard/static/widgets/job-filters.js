// The filters above the list of jobs. They have the names that the API gives them.

import { h } from "../core/dom.js";
import { title } from "../core/format.js";
import { debounced } from "../core/lifetime.js";
import { link } from "../core/router.js";
import { checkbox, labeled, menu } from "./controls.js";
import { STATUSES } from "./job-status.js";

export const TYPING_SECONDS = 0.15;
const UNFINISHED = STATUSES.slice(0, STATUSES.indexOf("succeeded"));

export function filtersIn(query) {
  const [search, type, sweep_id, mine] = ["search", "type", "sweep_id", "mine"].map((name) =>
    query.get(name),
  );
  return { search, type, sweep_id, mine, status: query.getAll("status"), tag: query.getAll("tag") };
}

export function searchBox(label, value, onChange) {
  const oninput = ({ target }) => onChange(target.value);
  return h("input", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    maxlength: 200,
    value,
    oninput,
  });
}

export function filterBar(filters, types, onChange) {
  const report = debounced(() => onChange(filters), TYPING_SECONDS);
  const set =
    (name, read = String) =>
    (value) => {
      filters = { ...filters, [name]: read(value) };
      report();
    };
  const list = (text) =>
    text
      .split(",")
      .map((item) => item.trim())
      .filter(Boolean);
  const options = (names) => names.map((name) => [name, title(name)]);
  const statuses = [["", "Any status"], [String(UNFINISHED), "Unfinished"], ...options(STATUSES)];
  return h(
    "div.filters",
    { role: "search" },
    searchBox("Search names and ids", filters.search, set("search")),
    searchBox(
      "Tags",
      filters.tag.join(", "),
      set("tag", (text) => list(text).slice(0, 10)),
    ),
    menu(statuses, String(filters.status), set("status", list), { "aria-label": "Status" }),
    menu([["", "Any type"], ...options(types)], filters.type, set("type"), { "aria-label": "Type" }),
    labeled("Only mine", checkbox(Boolean(filters.mine), set("mine", Boolean))),
    filters.sweep_id && h("a.tag", { href: link("/jobs") }, "Only one sweep’s jobs: show all"),
  );
}
