// A list of hits.

import { h, icon } from "../dom.js";
import { counted, valueText } from "../format.js";
import { documentLink, isCode, marked } from "../reader/document.js";
import { parameter } from "../router.js";

const MOST_FIELDS = 4;
const LONGEST_VALUE = 40;
const TIME_OF_DAY = /^(\d{4}-\d\d-\d\d)T[-+\d:.Z]+$/;

function meaningNote(hit) {
  const words = hit.related ?? [];
  return h(
    "p.meaning",
    h("span.pill", icon("spark"), "Found by meaning"),
    words.length > 0 && h("span", "through ", h("b", words.join(", "))),
  );
}

/** The field that orders the hits comes first, so that the order can be seen. */
function details(hit) {
  const { page, line } = hit.passage;
  const sorted = parameter("sort").replace(/:desc$/, "");
  const values = Object.entries(hit.fields)
    .filter(([, value]) => value !== null)
    .map(([name, value]) => [name, valueText(value).replace(TIME_OF_DAY, "$1")])
    .filter(([, text]) => text && text.length <= LONGEST_VALUE)
    .sort(([a], [b]) => (b === sorted) - (a === sorted))
    .slice(0, MOST_FIELDS);
  return h(
    "p.details",
    hit.title && hit.title !== hit.id && h("span", hit.id),
    page ? h("span", `page ${page}`) : line > 1 && h("span", `line ${line}`),
    hit.copies && h("span", { title: hit.copies.join("\n") }, counted(hit.copies.length, "copy", "copies")),
    values.map(([name, text]) => h("span", `${name}: `, h("bdi", text))),
    hit.labels.map((label) => h("span.chip", icon("tag"), label)),
  );
}

function snippet(hit) {
  if (isCode(hit.id, hit.passage.line)) return h("p.snippet.code", marked(hit.excerpt.text, hit.excerpt.highlights));
  const text = hit.snippet.replace(/ …$/, "\u00a0…"); // Never alone on a line.
  const parts = hit.highlights.length ? marked(text, hit.highlights) : marked(text, hit.related_highlights ?? [], "mark.related");
  return h("p.snippet", { dir: "auto" }, parts);
}

/** `onOpen` gets a hit and its rank. `aside` may give a note to put beside its title. */
export function hitList(hits, { start, onOpen, aside }) {
  const items = hits.map((hit, place) => {
    const opened = () => onOpen(hit, start + place);
    const title = hit.title && marked(hit.title, hit.title_highlights);
    const link = documentLink(hit.id, title, { onclick: opened, onauxclick: opened, dir: null });
    const headings = (hit.passage.heading ?? []).filter((heading) => heading !== hit.title);
    return h(
      "li.hit",
      h("h3", { dir: "auto" }, link, aside?.(hit, place)),
      details(hit),
      headings.length > 0 && h("p.heading", { dir: "auto" }, headings.join(" › ")),
      snippet(hit),
      !hit.is_match && meaningNote(hit),
    );
  });
  return h("ol.hits", { start }, items);
}
