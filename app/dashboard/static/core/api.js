// The public HTTP API. A read is repeated until it is answered; a change is sent once, and its failure reported.

import { title } from "./format.js";
import { pageSignal, pausePolling, sleep } from "./lifetime.js";
import { search } from "./router.js";
import { session } from "./session.js";

const RETRY_SECONDS = 1;
const REMEMBERED_ANSWERS = 64;

/** The JSON pointer "/dataset/id" as "Dataset › Id". */
export function fieldName(pointer) {
  const steps = pointer.replace(/^\/query(?=\/)/, "").split("/");
  return steps.slice(1).map(title).join(" › ");
}

/** A problem document's text, without its JSON pointers and its hint about routes. */
function wording({ detail, hint, errors }) {
  const faults = errors?.map(({ pointer, message }) => (pointer ? `${fieldName(pointer)}: ` : "") + message);
  return faults?.join(" ") ?? detail.replace(hint ?? "", "").trim();
}

/** The service refused a request. `problem` is its problem document. */
class Refusal extends Error {
  constructor(problem) {
    super(wording(problem));
    this.problem = problem;
  }
}

/** No answer came, or one that says to try again after `seconds`. */
class Outage extends Refusal {
  constructor(problem, seconds) {
    super(problem);
    this.seconds = seconds || RETRY_SECONDS;
  }
}

/** Pause polling when half of the user's rate limit is used, to leave the rest to clicks and scripts. */
function respectRateLimit(headers) {
  const [limit, left] = ["Limit", "Remaining"].map((name) => Number(headers.get(`X-RateLimit-${name}`)));
  if (limit) pausePolling(((Math.ceil(limit / 2) - left) * 60) / limit);
}

async function request(url, { otherKey, headers, ...options }, read) {
  const key = otherKey ?? session.key;
  const authorized = new Headers({ Authorization: `Bearer ${key}`, ...headers });
  let response;
  try {
    response = await fetch(url, { cache: "no-store", headers: authorized, ...options });
    respectRateLimit(response.headers);
    if (response.ok || response.status === 304) return await read(response);
  } catch (error) {
    if (!(error instanceof TypeError)) throw error;
    throw new Outage({ detail: "The server does not answer. Try again in a moment." });
  }
  const { status } = response;
  const problem = await response.json().catch(() => ({ status, detail: `The server answered ${status}.` }));
  const keyChanged = !otherKey && key !== session.key; // as when it is replaced during a poll
  if (status === 401 && !otherKey && key && !keyChanged) session.signOut(problem.detail);
  const temporary = keyChanged || problem.code === "rate_limit" || [502, 503, 504].includes(status);
  throw temporary ? new Outage(problem, Number(response.headers.get("Retry-After"))) : new Refusal(problem);
}

/** Repeat a request through outages and the limit on requests, with a banner that says which it is. */
async function withRetries(url, options, read) {
  const [signal, banner] = [pageSignal(), document.querySelector("#outage")];
  for (;;) {
    try {
      return await request(url, { signal, ...options }, read);
    } catch (error) {
      if (!(error instanceof Outage)) throw error;
      const limited = error.problem.code === "rate_limit";
      banner.textContent = limited
        ? `${error.message} This page will go on by itself.`
        : "The server does not answer. Trying again…";
      banner.hidden = false;
      await sleep(error.seconds, signal).finally(() => (banner.hidden = true));
    }
  }
}

/** The latest answers by URL. One is used again only after the service has confirmed it. */
const answers = new Map();

/** A JSON document. While it is unchanged nothing is transferred, and the very same object comes back. */
export function get(path, query) {
  const url = path + search(query);
  const held = answers.get(url);
  return withRetries(url, { headers: held?.etag ? { "If-None-Match": held.etag } : {} }, async (response) => {
    if (response.status === 304) return held.document;
    const document = await response.json();
    answers.set(url, { etag: response.headers.get("ETag"), document });
    if (answers.size > REMEMBERED_ANSWERS) answers.delete(answers.keys().next().value);
    return document;
  });
}

/** Every item of a list. */
export async function allItems(path, query) {
  const items = [];
  for (let cursor = ""; cursor !== null;) {
    const page = await get(path, { limit: 1000, ...query, cursor });
    items.push(...page.data);
    cursor = page.next_cursor;
  }
  return items;
}

export function blob(path, query) {
  return withRetries(path + search(query), {}, (response) => response.blob());
}

/** The user whom a key belongs to. Nobody is signed out if it does not work. */
export function ownerOf(key) {
  return withRetries("v1/users/me", { otherKey: key }, (response) => response.json());
}

/** A POST that changes nothing, such as an estimate, and so is safe to repeat. */
export function ask(path, body) {
  return withRetries(path, { method: "POST", body: JSON.stringify(body) }, (response) => response.json());
}

/** A request that changes something. Sent again with the same `idempotencyKey`, it takes effect once. */
export function send(method, path, body, idempotencyKey) {
  const headers = idempotencyKey ? { "Idempotency-Key": idempotencyKey } : {};
  const options = { method, headers, body: body instanceof FormData ? body : JSON.stringify(body) };
  return request(path, options, (response) => (response.status === 204 ? null : response.json()));
}

/** For `.catch`: turns a 404 or a 409 into null, and throws any other error again. */
export function nullIfAbsent(error) {
  if ([404, 409].includes(error.problem?.status)) return null;
  throw error;
}
