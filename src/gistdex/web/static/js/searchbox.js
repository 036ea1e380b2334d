// The search box, and the search behind it, which the search page and the map share.

import { changed, go, parameter } from "./router.js";
import { get } from "./api.js";
import { h, icon } from "./dom.js";

const PAUSE_MS = 120;
const UNFINISHED = /(?<=^|\s)\p{L}{3,}$/u;

/** Typing changes the address. One spell of typing makes one step in the history. */
export function searchBox(placeholder, lifetime) {
  let timer, typedAddress;
  const search = () => {
    clearTimeout(timer);
    if (lifetime.aborted || input.value === parameter("q")) return;
    const address = changed({ q: input.value, page: "", exact: "", focus: "" });
    go(address, { replace: location.href === typedAddress });
    typedAddress = location.href;
  };
  const input = h("input", {
    type: "search",
    ariaLabel: "Search",
    placeholder,
    autocomplete: "off",
    spellcheck: false,
    enterKeyHint: "search",
    value: parameter("q"),
    oninput: () => {
      clearTimeout(timer);
      timer = setTimeout(search, PAUSE_MS);
    },
  });
  const onsubmit = (event) => {
    event.preventDefault();
    search();
    typedAddress = null;
  };
  const follow = () => input.value !== parameter("q") && (input.value = parameter("q"));
  addEventListener("addresschange", follow, { signal: lifetime });
  const hint = h("kbd", { ariaHidden: true }, "/");
  return h("form.searchbox", { role: "search", onsubmit }, icon("search"), input, hint);
}

/** The query to send. A last word that no document has, but that begins some, is unfinished. */
export async function completed(text, signal) {
  const [word] = text.match(UNFINISHED) ?? [];
  if (!word || parameter("exact")) return text;
  const found = async (q) =>
    (await get("search", { q, k: 1, mode: "keyword", alter: false }, signal)).hits.length > 0;
  return !(await found(word)) && (await found(`${word}*`)) ? `${text}*` : text;
}
