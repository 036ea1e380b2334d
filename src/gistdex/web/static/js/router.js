// The URL holds the state: the last part of its path names the view, and its query has the rest.
//
// The window gets the event `addresschange`, or `retry` if the user asks for the same address again.

/** The parameters that belong to the reader, and not to the view beneath it. */
export const NO_DOCUMENT = { doc: "", at: "" };

// Servers refuse long URLs, so a longer query goes after "#", which the browser keeps to itself.
const LONGEST_QUERY = 4000;

const queryString = () => (location.hash.startsWith("#?") ? location.hash.slice(1) : location.search);

export const currentView = () => location.pathname.split("/").at(-1);

export const parameter = (name) => new URLSearchParams(queryString()).get(name) ?? "";

export const parameters = (name) => new URLSearchParams(queryString()).getAll(name);

/** The address of a view. Empty values are left out, and an array repeats its name. */
export function addressOf(view, values = {}, kept = "") {
  const query = new URLSearchParams(kept);
  for (const [name, given] of Object.entries(values)) {
    query.delete(name);
    for (const value of [given].flat().filter(Boolean)) query.append(name, value);
  }
  const text = query.toString();
  return `./${view}${text.length > LONGEST_QUERY ? "#" : ""}${text && "?"}${text}`;
}

/** The present address, with some values changed. */
export const changed = (values) => addressOf(currentView(), values, queryString());

/** What the view shows, whatever document is open over it. */
export function viewAddress() {
  const query = new URLSearchParams(queryString());
  query.sort();
  return addressOf(currentView(), NO_DOCUMENT, query);
}

export function go(address, { replace = false } = {}) {
  if (new URL(address, location).href === location.href) return void dispatchEvent(new Event("retry"));
  if (replace) history.replaceState({ ...history.state, scroll: undefined }, "", address);
  else push(address);
  dispatchEvent(new Event("addresschange"));
}

/** Each entry notes how many steps back the view is without the reader, if it is in the history. */
function push(address) {
  const [view, steps] = [viewAddress(), parameter("doc") ? history.state?.readerSteps : 0];
  history.replaceState({ ...history.state, scroll: scrollY }, "");
  history.pushState(null, "", address);
  if (parameter("doc") && viewAddress() === view) history.replaceState({ readerSteps: steps + 1 }, "");
}

/** Goes back to the view, so that opening and closing a document leaves no steps in the history. */
export function closeDocument() {
  if (history.state?.readerSteps) history.go(-history.state.readerSteps);
  else go(changed(NO_DOCUMENT), { replace: true });
}

/** How far the page was scrolled when the user last left this step of the history, if they have. */
export const earlierScroll = () => history.state?.scroll;

/** Records something that the page shows already. */
export const amendAddress = (values) => history.replaceState(history.state, "", changed(values));

addEventListener("popstate", () => dispatchEvent(new Event("addresschange")));

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='./'], .bar a");
  if (!link || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.href);
});
