// Why a request was refused or a job failed, with a button to the page where the cause can be fixed.

import { h } from "../core/dom.js";
import { link } from "../core/router.js";
import { callout } from "./blocks.js";

const ACCOUNT = ["Open Account", link("/account")];
const LIBRARY = ["Open Data and models", link("/library")];
const REMEDIES = {
  no_credentials: ACCOUNT,
  invalid_credentials: ACCOUNT,
  unreadable_credentials: ACCOUNT,
  storage_limit: LIBRARY,
  storage_full: LIBRARY,
  queue_limit: ["Show the queued jobs", link("/jobs", { status: "queued" })],
};

/** The button for the code of a refusal or of a failed job, or null if it has none or this is its page. */
export function remedy(code) {
  const [label, href] = REMEDIES[code] ?? [];
  return href && href !== location.hash ? h("a.button.small.remedy", { href }, label) : null;
}

/** A caught error, as a callout. */
export function refusal(error) {
  return callout("bad", error.message, remedy(error.problem?.code));
}
