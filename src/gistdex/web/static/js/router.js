// The URL holds the state: the last part of its path names the view, and its query has the rest.

export const currentView = () => location.pathname.split("/").at(-1);

export const parameter = (name) => new URLSearchParams(location.search).get(name) ?? "";

export const parameters = (name) => new URLSearchParams(location.search).getAll(name);

/** The address of a view. Empty values are left out, and an array repeats its name. */
export function addressOf(view, values = {}, kept = "") {
  const query = new URLSearchParams(kept);
  for (const [name, given] of Object.entries(values)) {
    query.delete(name);
    for (const value of [given].flat().filter(Boolean)) query.append(name, value);
  }
  return `./${view}${query.size ? "?" : ""}${query}`;
}

/** The present address, with some values changed. */
export const changed = (values) => addressOf(currentView(), values, location.search);

export function go(address, { replace = false } = {}) {
  if (new URL(address, location).href === location.href) return;
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("addresschange"));
}

addEventListener("popstate", () => dispatchEvent(new Event("addresschange")));

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='./'], .bar a");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href);
});
