// A list of hits.

import { changed } from "./router.js";
import { h, icon } from "./dom.js";
import { valueText } from "./format.js";

const MOST_FIELDS = 3;
const LONGEST_VALUE = 40;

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

export const documentLink = (id, title, more = {}) =>
  h("a", { href: changed({ doc: id }), dir: "auto", ...more }, title || id);

export const labelChips = (labels) => labels.map((label) => h("span.chip", icon("tag"), label));

export const isByMeaning = (hit) => !hit.keyword && hit.semantic !== null;

function meaningNote(hit) {
  const words = hit.related ?? [];
  return h(
    "p.meaning",
    h("span.pill", icon("spark"), "Found by meaning"),
    words.length > 0 && h("span", "through ", h("b", words.join(", "))),
  );
}

function details(hit) {
  const values = Object.entries(hit.fields)
    .map(([name, value]) => [name, valueText(value)])
    .filter(([, text]) => text && text.length <= LONGEST_VALUE)
    .slice(0, MOST_FIELDS);
  return h(
    "p.details",
    hit.title && h("span", hit.id),
    hit.passage.page && h("span", `page ${hit.passage.page}`),
    values.map(([name, text]) => h("span", { title: name }, text)),
    labelChips(hit.labels),
  );
}

/** `onOpen` gets a hit and its place in the list. `aside` may give a note to put beside its title. */
export function hitList(hits, { start = 1, onOpen, aside } = {}) {
  const items = hits.map((hit, place) => {
    const opened = () => onOpen?.(hit, place);
    const link = documentLink(hit.id, hit.title, { onclick: opened, onauxclick: opened });
    const text = hit.snippet.replace(/ …$/, "\u00a0…"); // Never alone on a line.
    const snippet = hit.highlights.length
      ? marked(text, hit.highlights)
      : marked(text, hit.related_highlights ?? [], "mark.related");
    return h(
      "li.hit",
      h("h3", link, aside?.(hit, place)),
      details(hit),
      h("p.snippet", { dir: "auto" }, snippet),
      isByMeaning(hit) && meaningNote(hit),
    );
  });
  return h("ol.hits", { start }, items);
}
