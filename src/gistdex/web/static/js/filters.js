// Narrowing a search: by the values of facets, and by an expression that the user writes.

import { changed, go, parameter, parameters } from "./router.js";
import { get } from "./api.js";
import { categories } from "./collection.js";
import { h, icon } from "./dom.js";
import { number } from "./format.js";

const SHOWN_AT_FIRST = 6;
const MOST_FIELDS = 8;
const PAUSE_MS = 150;
const ENOUGH_TO_TELL = 500;
const unfolded = new Set();
const neverRepeating = new Set();

/** Counting can take longer than ranking, so it waits for a pause and drops useless fields. */
export async function countFacets(query, signal) {
  await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  const fields = categories().filter((field) => !neverRepeating.has(field));
  const facet = [...new Set(["labels", ...fields.slice(0, MOST_FIELDS)])];
  const counts = await get("search", { ...query, k: 0, facet }, signal);
  for (const [field, values] of Object.entries(counts.facets)) {
    const allDiffer = values.length > SHOWN_AT_FIRST && values[0].count === 1;
    if (allDiffer && counts.total >= ENOUGH_TO_TELL) neverRepeating.add(field);
  }
  return counts;
}

/** The `[field, value]` pairs that the address holds. */
export function chosenFacets() {
  return parameters("facet").flatMap((text) => {
    try {
      const [field, value] = JSON.parse(text);
      return [[String(field), value]];
    } catch {
      return [];
    }
  });
}

/** The API's `where` and `params`. Values travel as parameters, so none can be read as syntax. */
export function filterQuery() {
  const chosen = chosenFacets();
  const clauses = chosen.map(([field], i) => `\`${field.replaceAll("`", "``")}\` = :v${i}`);
  const own = parameter("where").trim();
  if (own) clauses.unshift(clauses.length ? `(${own})` : own);
  const values = Object.fromEntries(chosen.map(([, value], i) => [`v${i}`, value]));
  return {
    where: clauses.join(" and ") || null,
    params: chosen.length ? JSON.stringify(values) : null,
  };
}

const isChosen = (pair) => parameters("facet").includes(JSON.stringify(pair));

function toggled(pair) {
  const [all, key] = [parameters("facet"), JSON.stringify(pair)];
  const facet = all.includes(key) ? all.filter((other) => other !== key) : [...all, key];
  return changed({ facet, page: "" });
}

export function filterChips() {
  const chip = (text, href) =>
    h("a.chip.chosen", { href, ariaLabel: `Remove the filter ${text}` }, h("span", text), icon("close"));
  return [
    chosenFacets().map((pair) => chip(pair.join(": "), toggled(pair))),
    parameter("where") && chip(parameter("where"), changed({ where: "", page: "" })),
  ];
}

/** A field whose values never repeat, such as a URL, makes a poor facet and is left out. */
export function facetGroups(facets) {
  return Object.entries(facets)
    .filter(([field, values]) => values.some((v) => v.count > 1 || isChosen([field, v.value])))
    .map(([field, values]) => facetGroup(field, values));
}

function facetGroup(field, values) {
  const rows = values.map(({ value, count }) => {
    const pair = [field, value];
    const box = h("input", {
      type: "checkbox",
      checked: isChosen(pair),
      "data-key": JSON.stringify(pair),
      onchange: () => go(toggled(pair)),
    });
    const name = h("span", { title: String(value) }, String(value));
    return h("label.facet", box, name, h("small", number(count)));
  });
  const rest = rows.splice(SHOWN_AT_FIRST);
  const ontoggle = ({ target }) => unfolded[target.open ? "add" : "delete"](field);
  const more = h("details", { open: unfolded.has(field), ontoggle }, h("summary", `${rest.length} more`), rest);
  return h("fieldset", h("legend.overline", field), rows, rest.length > 0 && more);
}

export function expressionForm() {
  const input = h("input", { name: "where", placeholder: "year >= 2015", spellcheck: false });
  const onsubmit = (event) => {
    event.preventDefault();
    go(changed({ where: input.value.trim(), page: "" }));
  };
  return h("form.expression", { onsubmit }, h("label", h("span.overline", "Filter expression"), input));
}
