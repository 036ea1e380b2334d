// A whole document, set for reading.

import { fill, h } from "./dom.js";
import { number, valueText } from "./format.js";
import { labelChips } from "./hits.js";

// A browser takes seconds to lay out a book, so a long text is shown a stretch at a time.
const STRETCH = 20_000;

/** With a `hit`, the words that matched are marked, and so is its passage in a long text. */
export function documentBody(found, hit, headingId) {
  const fields = Object.entries(found.fields).map(([name, value]) => [name, valueText(value)]);
  const rows = [...(found.title ? [["id", found.id]] : []), ...fields];
  if (found.labels.length) rows.push(["labels", labelChips(found.labels)]);
  return [
    h("h2.title", { id: headingId, dir: "auto" }, found.title || found.id),
    rows.length > 0 && h("dl.fields", rows.map(([name, v]) => h("div", h("dt", name), h("dd", v)))),
    prose(found.text, hit),
  ];
}

function prose(text, hit) {
  const element = h("div.prose", { dir: "auto" });
  const at = hit ? text.indexOf(hit.passage.text) : -1;
  const inPart = at >= 0 && hit.passage.text.trim().length < text.trim().length;
  const [start, end] = inPart ? [at, at + hit.passage.text.length] : [0, 0];
  const mark = marker(hit);
  const more = (words, onclick) => h("button.button.more", { onclick }, words);
  const show = (from, to) =>
    fill(
      element,
      from > 0 && more("Show earlier text", () => show(Math.max(0, from - STRETCH), to)),
      mark(text.slice(from, start)),
      inPart && h("div.passage", mark(text.slice(start, end).trim())),
      mark(text.slice(end, to)),
      to < text.length &&
        more(`Show more (${number(text.length - to)} characters left)`, () => show(from, 2 * to - from)),
    );
  return show(Math.max(0, start - STRETCH / 2), end + STRETCH);
}

/** Marks, throughout a text, the words that a hit's snippet has marked. */
function marker(hit) {
  const points = [...(hit?.snippet ?? "")];
  const matched = (hit?.highlights ?? []).map((span) => points.slice(...span).join(""));
  const words = matched.length ? matched : (hit?.related ?? []);
  const tidy = (text) => text.replaceAll("\f", "\n\n");
  if (!words.length) return tidy;
  const escaped = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
  const letter = "[\\p{Lu}\\p{Ll}\\d]";
  const pattern = new RegExp(`(?<!${letter})(${escaped.join("|")})(?!${letter})`, "iu");
  const selector = matched.length ? "mark" : "mark.related";
  return (text) => tidy(text).split(pattern).map((part, i) => (i % 2 ? h(selector, part) : part));
}
