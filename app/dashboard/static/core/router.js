// The address. All of it is in the fragment, which a browser never sends to a server.

export function address() {
  const [path, query] = location.hash.slice(1).split(/\?(.*)/);
  return { path: path || "/", query: new URLSearchParams(query) };
}

/** A query string from an object. A list repeats its name; what is empty or false is left out. */
export function search(parameters = {}) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((v) => [name, v]));
  const text = String(new URLSearchParams(pairs.filter(([, value]) => value || value === 0)));
  return text && `?${text}`;
}

export function link(path, parameters) {
  return `#${path}${search(parameters)}`;
}

export function go(path, parameters) {
  location.hash = link(path, parameters);
}

/** Put the page's state in its address, so that it can be reloaded and passed on. */
export function remember(parameters) {
  history.replaceState(history.state, "", link(address().path, parameters));
}

/** Store a value with this entry of the browser's history, so that Back and a reload find it again. */
export function keep(name, value) {
  history.replaceState({ ...history.state, [name]: value }, "");
}

export function kept(name) {
  return history.state?.[name];
}

// A page is drawn too late for the browser to restore its scrolling, so the position is kept at each click.
addEventListener("click", () => keep("scroll", scrollY), { capture: true });
