// The filters in the address: ticked values, ranges, and an expression that the user writes.

import { typeOf } from "../collection.js";
import { h, icon } from "../dom.js";
import { changed, parameter, parameters } from "../router.js";

const KEYWORDS = /^(?:and|or|not|in|is|between|null|true|false)$/i;

/** Each `facet` is `[field, value]` as JSON, and each `range` is `[field, least, greatest]`. */
function tuples(name) {
  return parameters(name).flatMap((text) => {
    try {
      const [field, ...values] = JSON.parse(text);
      return [[String(field), ...values]];
    } catch {
      return [];
    }
  });
}

const withTuples = (name, all) => changed({ [name]: all.map((tuple) => JSON.stringify(tuple)), page: "" });

export const tickedValues = (field) => tuples("facet").flatMap(([own, value]) => (own === field ? [value] : []));

export const tickedFields = () => [...new Set(tuples("facet").map(([field]) => field))];

export const rangeOf = (field) => tuples("range").find(([own]) => own === field)?.slice(1) ?? ["", ""];

/** The address with a value ticked, or unticked. */
export function toggled(field, value) {
  const others = tuples("facet").filter((pair) => pair[0] !== field || pair[1] !== value);
  return withTuples("facet", tickedValues(field).includes(value) ? others : [...others, [field, value]]);
}

/** The address with a field's range set. An empty bound is open. */
export function ranged(field, least, greatest) {
  const others = tuples("range").filter(([own]) => own !== field);
  return withTuples("range", least || greatest ? [...others, [field, least, greatest]] : others);
}

/** The filters' parameters, for a link to another view. */
export const filterParameters = () => ({
  facet: parameters("facet"),
  range: parameters("range"),
  where: parameter("where"),
});

/** All the filters as one expression, or null. Values of one field are alternatives. */
export function filterExpression({ except } = {}) {
  const facets = tickedFields()
    .filter((field) => field !== except)
    .map((field) => {
      const values = tickedValues(field).map(literal);
      return values.length > 1 ? `${nameOf(field)} in (${values.join(", ")})` : `${nameOf(field)} = ${values[0]}`;
    });
  const ranges = tuples("range").flatMap(([field, least, greatest]) => {
    const bound = (value) => literal(typeOf(field) === "number" ? Number(value) : value);
    if (least && greatest) return `${nameOf(field)} between ${bound(least)} and ${bound(greatest)}`;
    return least || greatest ? `${nameOf(field)} ${least ? ">=" : "<="} ${bound(least || greatest)}` : [];
  });
  const [clauses, own] = [[...facets, ...ranges], parameter("where").trim()];
  if (own) clauses.unshift(clauses.length ? `(${own})` : own);
  return clauses.join(" and ") || null;
}

/** An expression that passes the documents in which a field has this text. */
export const containing = (field, text) => `${nameOf(field)} like ${literal(`%${text.replace(/[%_!]/g, "!$&")}%`)} escape '!'`;

const nameOf = (field) => (/^[a-z_]\w*$/i.test(field) && !KEYWORDS.test(field) ? field : `\`${field.replaceAll("`", "``")}\``);

const literal = (value) => (typeof value === "string" ? `'${value.replaceAll("'", "''")}'` : String(value));

export function filterChips() {
  const chip = (text, href) =>
    h("a.chip.chosen", { href, ariaLabel: `Remove the filter ${text}` }, h("span", text), icon("close"));
  const span = (least, greatest) => [least && `from ${least}`, greatest && `to ${greatest}`].filter(Boolean).join(" ");
  return [
    tuples("facet").map(([field, value]) => chip(`${field}: ${value}`, toggled(field, value))),
    tuples("range").map(([field, ...bounds]) => chip(`${field} ${span(...bounds)}`, ranged(field, "", ""))),
    parameter("where") && chip(parameter("where"), changed({ where: "", page: "" })),
  ];
}
