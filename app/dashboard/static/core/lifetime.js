// A page's requests, timers and plots end when the user leaves it.

let page = new AbortController();
let fail;
let pausedUntil = 0;

/** The signal that aborts when the present page is left. */
export function pageSignal() {
  return page.signal;
}

/** End the present page's work, and return the signal of the next page. */
export function endPage() {
  page.abort();
  page = new AbortController();
  return page.signal;
}

/** Set the function that shows an error in place of a page that can no longer be kept up to date. */
export function onFailure(handler) {
  fail = handler;
}

export function sleep(seconds, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    signal.addEventListener("abort", () => reject(signal.reason));
    setTimeout(resolve, seconds * 1000);
  });
}

/** Put off the timed calls of `poll` until so many seconds from now. */
export function pausePolling(seconds) {
  pausedUntil = performance.now() + seconds * 1000;
}

/**
 * Call `update` now, and again `seconds()` after each call has ended, unless the tab is hidden.
 * Resolves after the first call, to a function that asks for one at once. Calls never overlap.
 */
export async function poll(update, seconds) {
  const signal = pageSignal();
  let queue = Promise.resolve();
  let timer;
  async function run() {
    signal.throwIfAborted();
    clearTimeout(timer);
    await update();
    timer = setTimeout(refreshIfSeen, Math.max(seconds() * 1000, pausedUntil - performance.now()));
  }
  const refresh = () => (queue = queue.then(run).catch((error) => signal.aborted || fail(error)));
  const refreshIfSeen = () => document.hidden || refresh();
  await run();
  document.addEventListener("visibilitychange", refreshIfSeen, { signal });
  return refresh;
}

/** `action`, put off until calls have paused for so long. */
export function debounced(action, seconds) {
  const signal = pageSignal();
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || action(), seconds * 1000);
  };
}
