// The search box, which the search view and the map share, and the query that the address holds.

import { find, latestOnly } from "../api.js";
import { fill, h, icon } from "../dom.js";
import { changed, go, parameter } from "../router.js";
import { filterExpression } from "./filters.js";

const PAUSE_MS = 120;
const COMPLETIONS = 5;
const FRESH = { page: "", exact: "", focus: "", typing: "" };

/** The API's parameters for the words in the address. */
export const queryWords = () => ({
  q: parameter("q"),
  plain: Boolean(parameter("plain")),
  alter: !parameter("exact"),
  complete: Boolean(parameter("typing")),
});

/** The address of a search for these words, with the present filters. */
export const searchFor = (q, more = {}) => changed({ ...FRESH, q, ...more });

/** Typing changes the address. One spell of typing makes one step in the history.
 *
 * The last word counts as unfinished until a space or Enter follows it.
 */
export function searchBox(lifetime) {
  let timer, typedAddress;
  const search = (typing) => {
    clearTimeout(timer);
    if (lifetime.aborted) return;
    const exact = input.value === parameter("q") && parameter("exact");
    go(searchFor(input.value, { typing: typing && 1, exact }), { replace: location.href === typedAddress });
    typedAddress = typing || /\s$/.test(input.value) ? location.href : null;
  };
  const input = h("input", {
    type: "search",
    ariaLabel: "Search",
    dir: "auto",
    autocomplete: "off",
    spellcheck: false,
    enterKeyHint: "search",
    value: parameter("q"),
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(() => search(/\S$/.test(input.value)), PAUSE_MS);
    },
  });
  const onsubmit = (event) => {
    event.preventDefault();
    search(false);
  };
  const follow = () => {
    if (input.value === parameter("q")) return;
    clearTimeout(timer); // What was being typed is gone.
    input.value = parameter("q");
  };
  addEventListener("addresschange", follow, { signal: lifetime });
  const hint = h("kbd", { ariaHidden: true }, "/");
  return { input, element: h("form.searchbox", { role: "search", onsubmit }, icon("search"), input, hint) };
}

/** Links to the words and phrases of the collection that finish what is being typed. */
export function completionList(input, lifetime) {
  const element = h("nav.completions", { ariaLabel: "Completions" });
  const nextSignal = latestOnly(lifetime);
  const link = (text) => h("a.chip", { href: searchFor(text), dir: "auto", onclick: () => input.focus() }, text);
  async function update() {
    const [q, signal] = [parameter("q"), nextSignal()];
    if (!parameter("typing")) return fill(element);
    const asked = find("complete", { q, k: COMPLETIONS, where: filterExpression() }, signal);
    const { completions = [] } = await asked.catch(() => ({})); // The search reports any failure.
    return signal.aborted || fill(element, completions.filter((text) => text !== q).map(link));
  }
  return { element, update };
}
