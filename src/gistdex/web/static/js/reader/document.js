// The parts of a document that several views show: a link to it, its title and its fields.

import { h } from "../dom.js";
import { valueText } from "../format.js";
import { changed } from "../router.js";

const PROSE = /\.(?:md|markdown|mdx|rst|txt|text|adoc|org|tex|html?|eml)$/i;

/** A file that is kept line for line is code, unless its name says that it is prose. */
export const isCode = (id, line) => Boolean(line) && !PROSE.test(id);

export const documentLink = (id, title, more = {}) =>
  h("a", { href: changed({ doc: id, at: "" }), dir: "auto", "data-key": `doc ${id}`, ...more }, title || id);

/** `spans` count code points, as Python does, and not UTF-16 units. */
export function marked(text, spans, selector = "mark") {
  const points = [...text];
  let at = 0;
  const parts = spans.flatMap(([start, end]) => [
    points.slice(at, start).join(""),
    h(selector, points.slice(start, (at = end)).join("")),
  ]);
  return [...parts, points.slice(at).join("")];
}

export function documentHeading(found, { titleMarks = [], headingId } = {}) {
  const fields = Object.entries(found.fields).filter(([, value]) => value !== null);
  const rows = [...(found.title ? [["id", found.id]] : []), ...fields];
  const row = ([name, value]) => h("div", h("dt", name), h("dd", { dir: "auto" }, valueText(value)));
  return [
    h("h2.title", { id: headingId, dir: "auto" }, found.title ? marked(found.title, titleMarks) : found.id),
    rows.length > 0 && h("dl.fields", rows.map(row)),
  ];
}
