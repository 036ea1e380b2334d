// The panel of filters: an expression, each field's commonest values, and ranges.

import { find, latestOnly, pause } from "../api.js";
import { fieldsOf, typeOf } from "../collection.js";
import { fill, h, redraw, redrawFor } from "../dom.js";
import { attempt, showProblem } from "../feedback.js";
import { number } from "../format.js";
import { changed, go, parameter } from "../router.js";
import { containing, filterExpression, rangeOf, ranged, tickedFields, tickedValues, toggled } from "./filters.js";

const SHOWN_AT_FIRST = 6;
const [MOST_FACETS, MOST_RANGES] = [12, 6];
const MOST_VALUES = 20; // The server counts only so many values of a field.
const LONGEST_VALUE = 100;
const [COUNTING_PAUSE_MS, TYPING_PAUSE_MS] = [150, 500];
const ENOUGH_TO_TELL = 500;
const unfolded = new Set();
const neverRepeating = new Set();

export function filterPanel() {
  const [expression, groups, ranges] = [expressionForm(), h("div.groups"), h("div.groups")];
  const element = h("aside.facets", { ariaLabel: "Filters" }, expression.element, groups, ranges);
  const finders = new Map(); // They outlast a redraw, with what is typed in them.
  const finderFor = (field, query) => (finders.get(field) ?? finders.set(field, valueFinder(field)).get(field))(query);

  function showAddress() {
    expression.update();
    redrawFor(fieldsOf("date", "number").slice(0, MOST_RANGES), ranges, (fields) => fields.map(rangeGroup));
    for (const group of ranges.children) {
      // While the address keeps its range, the boxes keep what is being typed.
      const range = rangeOf(group.name);
      if (group.dataset.range !== `${range}`) range.forEach((bound, i) => (group.elements[i].value = bound));
      group.dataset.range = range;
    }
  }

  /** Counting can take longer than ranking, so it waits for a pause. */
  async function count(query, signal) {
    try {
      await pause(COUNTING_PAUSE_MS, signal);
      const counts = await countFacets(query, signal);
      redraw(groups, () => Object.entries(counts.facets).map(([field, values]) => facetGroup(field, values, () => finderFor(field, query))));
      for (const group of ranges.children) hintAtRange(group, counts.ranges[group.name]);
    } catch (error) {
      showProblem(groups, error); // The hits stay.
    }
  }

  return { element, showAddress, count };
}

/** A field with ticked values is counted without them, so that its other values stay on offer. */
async function countFacets(query, signal) {
  const categories = fieldsOf("text", "list").filter((field) => !neverRepeating.has(field)).slice(0, MOST_FACETS);
  const facet = [...new Set(["labels", ...categories, ...fieldsOf("date", "number").slice(0, MOST_RANGES)])];
  const ticked = tickedFields();
  const unticked = ticked.map((field) => ({ facet: field, where: filterExpression({ except: field }) }));
  const [counts, ...wider] = await find("search", [{ facet }, ...unticked].map((own) => ({ ...query, k: 0, ...own })), signal);
  ticked.forEach((field, place) => (counts.facets[field] = wider[place].facets[field]));
  for (const [field, values] of Object.entries(counts.facets)) {
    const allDiffer = values.length > SHOWN_AT_FIRST && values[0].count === 1;
    if (allDiffer && counts.total >= ENOUGH_TO_TELL) neverRepeating.add(field);
  }
  return counts;
}

/** Values that never repeat, such as URLs, make a poor facet. So do many numbers, and long texts. */
function isUseful(field, values) {
  if (!values.length || typeOf(field) === "date") return false;
  if (typeOf(field) === "number") return values.length <= SHOWN_AT_FIRST && values[0].count > 1;
  if (field === "labels") return true;
  return (values[0].count > 1 || values.length <= SHOWN_AT_FIRST) && String(values[0].value).length <= LONGEST_VALUE;
}

function facetGroup(field, counted, finder) {
  const ticked = tickedValues(field);
  if (!ticked.length && !isUseful(field, counted)) return null;
  const absent = ticked.filter((value) => !counted.some((one) => one.value === value));
  const values = [...absent.map((value) => ({ value })), ...counted];
  const rows = values.map((one) => facetRow(field, one));
  const rest = rows.splice(SHOWN_AT_FIRST);
  const open = unfolded.has(field) || values.slice(SHOWN_AT_FIRST).some(({ value }) => ticked.includes(value));
  const ontoggle = ({ target }) => unfolded[target.open ? "add" : "delete"](field);
  const isCutOff = counted.length >= MOST_VALUES;
  const summary = h("summary", { "data-key": field }, isCutOff ? "More" : `${rest.length} more`);
  const more = rest.length > 0 && h("details", { open, ontoggle }, summary, rest, isCutOff && finder());
  return h("fieldset", h("legend.overline", field), rows, more);
}

function facetRow(field, { value, count }) {
  const box = h("input", {
    type: "checkbox",
    checked: tickedValues(field).includes(value),
    "data-key": JSON.stringify([field, value]),
    onchange: () => go(toggled(field, value)),
  });
  return h("label.facet", box, h("span", { dir: "auto" }, String(value)), count && h("small", number(count)));
}

/** Reaches the values that are too rare to be listed, by a part of their text.
 *
 * Returns a function that takes the present query, and gives the element.
 */
function valueFinder(field) {
  const [found, nextSignal] = [h("div"), latestOnly()];
  let query;
  async function offer(text, signal) {
    await pause(COUNTING_PAUSE_MS, signal);
    if (!text) return fill(found);
    const where = [filterExpression({ except: field }), containing(field, text)].filter(Boolean).map((part) => `(${part})`).join(" and ");
    const { facets } = await find("search", { ...query, where, k: 0, facet: field }, signal);
    const values = facets[field].filter(({ value }) => String(value).toLowerCase().includes(text.toLowerCase()));
    const rows = values.filter(({ value }) => !tickedValues(field).includes(value)).map((one) => facetRow(field, one));
    return redraw(found, values.length ? rows : h("p.note", "No value has that."));
  }
  const oninput = () => offer(input.value.trim(), nextSignal()).catch((error) => showProblem(found, error));
  const name = `Find a value of ${field}`;
  const input = h("input", { ariaLabel: name, "data-key": name, placeholder: "Find another", dir: "auto", oninput });
  const element = h("div.finder", h("p.note", `These are the ${MOST_VALUES} commonest.`), input, found);
  return (present) => {
    query = present;
    for (const box of found.querySelectorAll(":checked")) box.parentElement.remove(); // The list above has it now.
    oninput();
    return element;
  };
}

function rangeGroup(field) {
  let timer;
  const apply = () => {
    const bounds = inputs.map((input) => input.value);
    group.dataset.range = bounds;
    if (group.isConnected && `${bounds}` !== `${rangeOf(field)}`) go(ranged(field, ...bounds));
  };
  const oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(apply, TYPING_PAUSE_MS);
  };
  const type = typeOf(field);
  const inputs = ["from", "to"].map((end) =>
    h("input", { type, step: type === "number" ? "any" : null, ariaLabel: `${field} ${end}`, placeholder: end, oninput }),
  );
  const group = h(`fieldset.range.${type}`, { name: field }, h("legend.overline", field), inputs, h("small.note"));
  return group;
}

/** A field that none of the matches has is not offered, unless its range is set or is being typed. */
function hintAtRange(group, bounds) {
  group.hidden = !bounds && !rangeOf(group.name).some(Boolean) && !group.matches(":focus-within");
  const shown = bounds?.map((bound) => (typeof bound === "string" ? bound.slice(0, 10) : bound));
  fill(group.querySelector("small"), shown && [...new Set(shown)].join(" to "));
}

/** An expression is tried alone before it is used, so that an error speaks only of what was typed. */
function expressionForm() {
  const input = h("input", { spellcheck: false, autocomplete: "off", autocapitalize: "off" });
  const problems = h("div");
  let shown;
  const onsubmit = attempt(async () => {
    const where = input.value.trim();
    if (where) await find("search/ids", { where, k: 0 });
    go(changed({ where, page: "" }));
  }, problems);
  const update = () => {
    const [field] = fieldsOf("number").filter((name) => /^\w+$/.test(name));
    input.placeholder = field ? `${field} > 10` : "title like '%report%'";
    if (shown === parameter("where")) return;
    shown = input.value = parameter("where");
    fill(problems);
  };
  return { update, element: h("form.expression", { onsubmit }, h("label", h("span.overline", "Filter expression"), input), problems) };
}
