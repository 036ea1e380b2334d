// A document's text, set a line at a time, so that a place in it is an offset in the text.

import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { isCode } from "./document.js";

// A browser takes seconds to lay out a book, so a long text is shown a stretch at a time.
const STRETCH = 20_000;
const LONGEST_LINE = 2000;
const LINE = /[^\n\f]{0,1500}\S{0,500}[\n\f]?/gu;
const PAGE_BREAK = "\f";
// Marked words within so many characters of each other are in view together.
const NEARBY = 400;

export class DocumentText {
  /** With a `hit` from /api/highlights, its matches and its passage are marked. */
  constructor({ id, text, sections = [] }, hit) {
    const toUnits = unitCounter(text);
    this.text = text;
    this.sections = sections.map(([start, heading, line]) => ({ start: toUnits(start), heading, line }));
    this.pageBreaks = [...text.matchAll(PAGE_BREAK)].map((found) => found.index);
    this.passage = hit ? [hit.passage.start, hit.passage.end].map(toUnits) : [0, 0];
    this.isByMeaning = !hit?.text_highlights.length;
    this.matches = this.isByMeaning ? this.#places(hit?.related ?? []) : hit.text_highlights.map((span) => span.map(toUnits));
    this.isCode = isCode(id, this.sections[0]?.line);
    this.element = h(this.isCode ? "div.prose.code" : "div.prose");
    this.#show(0, STRETCH);
  }

  /** Where a reader should start: at the passage's richest group of marked words, or at its start. */
  get bestPlace() {
    const [start, end] = this.passage;
    const own = this.matches.filter(([at]) => at >= start && at < end);
    const variety = ([at]) => {
      const near = own.filter(([other]) => other >= at && other < at + NEARBY);
      return new Set(near.map((span) => this.text.slice(...span).toLowerCase())).size;
    };
    const scores = own.map(variety);
    return (own[scores.indexOf(Math.max(...scores))] ?? this.matches[0] ?? this.passage)[0];
  }

  /** The mark that starts at an offset, or else the line that holds it. It is drawn if need be. */
  elementAt(offset) {
    const margin = STRETCH / 4;
    const isDrawn = (!this.from || offset > this.from + margin) && (this.to === this.text.length || offset < this.to - margin);
    if (!isDrawn) this.#show(offset - STRETCH / 2, offset + STRETCH);
    return this.markAt(offset) ?? this.#lines().findLast((line) => Number(line.dataset.start) <= offset);
  }

  markAt(offset) {
    return this.element.querySelector(`mark[data-start="${offset}"]`);
  }

  /** The offset of the first line that reaches below a height in the window. */
  offsetBelow(top) {
    const lines = this.#lines();
    return Number((lines.find((line) => line.getBoundingClientRect().bottom > top + 1) ?? lines.at(-1))?.dataset.start ?? 0);
  }

  /** The headings above an offset, and its page or line. */
  describe(offset) {
    const { heading = [] } = this.#sectionAt(offset) ?? {};
    const page = this.pageBreaks.length > 0 && `Page ${this.#pageAt(offset)}`;
    return [page || (this.isCode && `Line ${this.#lineAt(offset)}`), heading.join(" › ")].filter(Boolean).join(" · ");
  }

  #lines() {
    return [...this.element.querySelectorAll(".text-line")];
  }

  #sectionAt(offset) {
    return this.sections.findLast(({ start }) => start <= offset);
  }

  #pageAt(offset) {
    return this.pageBreaks.findLastIndex((at) => at < offset) + 2;
  }

  #lineAt(offset) {
    const { start, line } = this.#sectionAt(offset);
    return line + this.text.slice(start, offset).split("\n").length - 1;
  }

  /** Where some words stand in the passage. */
  #places(words) {
    const [start, end] = this.passage;
    const found = [...this.text.slice(start, end).matchAll(/[\p{L}\p{M}\p{N}]+/gu)];
    const wanted = found.filter(([word]) => words.some((other) => other.toLowerCase() === word.toLowerCase()));
    return wanted.map(({ 0: word, index }) => [start + index, start + index + word.length]);
  }

  #show(near, far) {
    const { text } = this;
    const [lineStart, lineEnd] = [text.lastIndexOf("\n", near) + 1, text.indexOf("\n", far) + 1 || text.length];
    const from = (this.from = near <= 0 ? 0 : Math.max(lineStart, near - LONGEST_LINE));
    const to = (this.to = Math.min(lineEnd, far + LONGEST_LINE));
    const more = (words, kept, ...stretch) => h("button.button.more", { onclick: () => this.#extend(kept, ...stretch) }, words);
    fill(
      this.element,
      from > 0 && more("Show earlier text", from, from - STRETCH, to - 1),
      this.#draw(from, to),
      to < text.length && more(`Show more (${number(text.length - to)} characters left)`, to, from, 2 * to - from),
    );
  }

  #extend(kept, near, far) {
    this.#show(near, far);
    const line = this.#lines().findLast((own) => Number(own.dataset.start) <= kept);
    Object.assign(line, { tabIndex: -1 }).focus({ preventScroll: true });
    line.scrollIntoView({ block: "center" });
  }

  #draw(from, to) {
    const matches = this.matches.filter(([start, end]) => end > from && start < to);
    const headings = new Map(this.sections.map(({ start, heading }) => [start, heading.at(-1)]));
    const [first, last] = this.passage;
    const isPart = last - first < this.text.trim().length;
    let lineNumber = this.isCode && this.#lineAt(from);
    return [...this.text.slice(from, to).matchAll(LINE)].flatMap(({ 0: words, index }) => {
      if (!words) return [];
      const [start, end] = [from + index, from + index + words.replace(PAGE_BREAK, "").length];
      const properties = { "data-start": start, "data-line": lineNumber || null, dir: this.isCode ? "ltr" : "auto" };
      const line = h("div.text-line", properties, this.#marked(start, end, matches));
      line.classList.toggle("passage", isPart && end > first && start < last);
      line.classList.toggle("heading", !this.isCode && Boolean(headings.get(start)) && words.includes(headings.get(start)));
      if (lineNumber && words.endsWith("\n")) lineNumber++;
      const turnsPage = words.endsWith(PAGE_BREAK) && end + 1 < this.text.length;
      return [line, turnsPage && h("p.divider", `Page ${this.#pageAt(end + 1)}`)];
    });
  }

  #marked(start, end, matches) {
    let at = start;
    const parts = matches
      .filter((span) => span[1] > start && span[0] < end)
      .map(([first, last]) => {
        const before = this.text.slice(at, (at = Math.max(first, at)));
        const words = this.text.slice(at, (at = Math.min(last, end)));
        return [before, h(this.isByMeaning ? "mark.related" : "mark", { "data-start": first }, words)];
      });
    return [parts, this.text.slice(at, end)];
  }
}

/** The server counts code points. In JavaScript, one beyond U+FFFF, such as an emoji, counts twice. */
function unitCounter(text) {
  const wide = [...text.matchAll(/[\u{10000}-\u{10ffff}]/gu)].map((found, before) => found.index - before);
  return (point) => {
    let [low, high] = [0, wide.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (wide[middle] < point) low = middle + 1;
      else high = middle;
    }
    return point + low;
  };
}
