// The navigation bar above every page.

import { h } from "../core/dom.js";
import { address } from "../core/router.js";
import { session } from "../core/session.js";
import { switchTheme } from "../core/theme.js";
import { button } from "./controls.js";

export function masthead() {
  const { user } = session;
  const here = address()
    .path.replace(/^\/(compare)?$/, "/jobs")
    .replace(/^\/models/, "/library");
  const place = (path, name) =>
    h("a", { href: `#${path}`, "aria-current": here.startsWith(path) && "page" }, name);
  const places = user && [
    place("/jobs", "Jobs"),
    place("/sweeps", "Sweeps"),
    place("/library", "Data and models"),
    user.admin && place("/users", "Users"),
    place("/account", "Account"),
  ];
  return [
    button("Skip to the content", () => document.querySelector("main").focus(), "skip"),
    h("a.brand", { href: "#/jobs" }, h("img", { src: "static/icon.svg", alt: "" }), "qbm-service"),
    h("nav", { "aria-label": "Pages" }, places, h("a", { href: "docs" }, "API")),
    h(
      "div.actions",
      button("◐", switchTheme, "quiet", {
        "aria-label": "Switch between light and dark",
        title: "Light or dark",
      }),
      user && h("a.button.primary", { href: "#/new" }, "New job"),
    ),
  ];
}
