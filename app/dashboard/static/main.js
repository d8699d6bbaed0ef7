// The entry point: it shows the page for the address, under the navigation bar.

import { get } from "./core/api.js";
import { fill, h } from "./core/dom.js";
import { onFailure, endPage } from "./core/lifetime.js";
import { address, kept } from "./core/router.js";
import { session } from "./core/session.js";
import { accountPage } from "./pages/account.js";
import { comparePage } from "./pages/compare.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { libraryPage } from "./pages/library.js";
import { modelPage } from "./pages/model.js";
import { newJobPage } from "./pages/new-job.js";
import { acceptLink, signInPage } from "./pages/sign-in.js";
import { sweepPage } from "./pages/sweep.js";
import { sweepsPage } from "./pages/sweeps.js";
import { usersPage } from "./pages/users.js";
import { callout, heading, toast } from "./widgets/blocks.js";
import { masthead } from "./widgets/masthead.js";
import { remedy } from "./widgets/refusal.js";

const PAGES = [
  [/^\/(?:jobs)?$/, jobsPage],
  [/^\/jobs\/([\w-]+)$/, jobPage],
  [/^\/new$/, newJobPage],
  [/^\/compare$/, comparePage],
  [/^\/sweeps$/, sweepsPage],
  [/^\/sweeps\/([\w-]+)$/, sweepPage],
  [/^\/library$/, libraryPage],
  [/^\/models\/([\w-]+)$/, modelPage],
  [/^\/account$/, accountPage],
  [/^\/users$/, usersPage],
];

const main = document.querySelector("main");

async function show() {
  const signal = endPage();
  try {
    await acceptLink();
    if (!session.user) session.identify(session.key && (await get("v1/users/me")));
    fill(document.querySelector("#masthead"), masthead());
    const content = await (session.user ? addressedPage() : signInPage());
    if (!signal.aborted) present(content);
  } catch (error) {
    if (!signal.aborted) fail(error);
  }
}

function addressedPage() {
  const { path, query } = address();
  const [pattern, page] = PAGES.find(([pattern]) => pattern.test(path)) ?? [];
  if (!page) throw new Error("There is no page at this address.");
  return page({ id: path.match(pattern)[1], query });
}

function present(content) {
  main.replaceChildren(h("div.page", content));
  document.title = `${main.querySelector("h1").textContent} · qbm-service`;
  scrollTo(0, kept("scroll") ?? 0);
  (main.querySelector("[autofocus]") ?? main).focus({ preventScroll: true });
}

function fail(error) {
  endPage();
  const back = h("a", { href: "#/jobs" }, "Back to the jobs");
  present([heading("This cannot be shown"), callout("bad", error.message, back)]);
}

onFailure(fail);
addEventListener("hashchange", show);
// What a button does needs no error handling of its own: a refusal ends up here.
addEventListener("unhandledrejection", (event) => {
  if (event.reason.name === "AbortError" || event.reason.problem) event.preventDefault();
  if (event.reason.name !== "AbortError")
    toast([event.reason.message, remedy(event.reason.problem?.code)], "bad");
});
show();
