// A document's text, set a line at a time, so that a place in it is an offset in the text.

import { fill, h } from "../dom.js";
import { number } from "../format.js";
import { isCode } from "./document.js";

// A browser takes seconds to lay out a book, so a long text is shown a stretch at a time.
const STRETCH = 20_000;
const LONGEST_LINE = 2000;
const LINE = /[^\n\f]{0,1500}\S{0,500}[\n\f]?/gu;
const PAGE_BREAK = "\f";
// The index keeps code and tables as Markdown does, whatever kind of file they came from.
const FENCED = /^[ \t]*(?<fence>`{3,}|~{3,})[^`\n]*\n[^]*?^[ \t]*\k<fence>[ \t]*$\n?/;
const TABLE = /^\|.*\n\|[ \t:|-]*-[ \t:|-]*$\n?(?:\|.*\n?)*/;
const BLOCK = new RegExp(`${FENCED.source}|${TABLE.source}`, "gm");
const FENCE = /^\s*(?:`{3,}|~{3,})/;
const CELL = /(?<=(?<!\\)\|)(?!\s*$)(?:\\\||[^|])*/g;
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
    this.passages = hit?.places.map(({ start, end }) => [start, end].map(toUnits)) ?? [];
    this.isPassagePart = this.passage[1] - this.passage[0] < text.trim().length;
    this.headings = new Map(this.sections.map(({ start, heading }) => [start, heading.at(-1)]));
    this.isByMeaning = !hit?.text_highlights.length;
    this.matches = this.isByMeaning ? this.#places(hit?.related ?? []) : joined(text, hit.text_highlights.map((span) => span.map(toUnits)));
    this.isCode = isCode(id, this.sections[0]?.line);
    const blocks = this.isCode ? [] : [...text.matchAll(BLOCK)];
    this.blocks = blocks.map(({ 0: whole, index, groups }) => ({ start: index, end: index + whole.length, isTable: !groups.fence }));
    this.element = h(this.isCode ? "div.prose.code" : "div.prose");
    this.#show(0, STRETCH);
  }

  /** Where a reader should start. */
  get bestPlace() {
    return this.placeIn(this.passage) ?? (this.matches[0] ?? this.passage)[0];
  }

  /** The start of a passage's richest group of marked words, if it has any. */
  placeIn([start, end]) {
    const own = this.matches.filter(([at]) => at >= start && at < end);
    const variety = ([at]) => {
      const near = own.filter(([other]) => other >= at && other < at + NEARBY);
      return new Set(near.map((span) => this.text.slice(...span).toLowerCase())).size;
    };
    const scores = own.map(variety);
    return own[scores.indexOf(Math.max(...scores))]?.[0];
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
    return [heading.join(" › "), page || (this.isCode && `Line ${this.#lineAt(offset)}`)].filter(Boolean).join(" · ");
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
    let at = from;
    const parts = this.blocks.filter(({ start, end }) => end > from && start < to).map((block) => {
      const before = this.#drawLines(at, (at = Math.max(block.start, from)), matches);
      const own = [at, (at = Math.min(block.end, to)), matches];
      return [before, block.isTable ? this.#drawTable(block, ...own) : this.#drawFenced(block, ...own)];
    });
    return [parts, this.#drawLines(at, to, matches)];
  }

  #drawLines(from, to, matches, isCode = this.isCode) {
    let lineNumber = this.isCode && this.#lineAt(from);
    return [...this.text.slice(from, to).matchAll(LINE)].flatMap(({ 0: words, index }) => {
      if (!words) return [];
      const [start, end] = [from + index, from + index + words.replace(PAGE_BREAK, "").length];
      const properties = { "data-line": lineNumber || null, dir: isCode ? "ltr" : "auto" };
      const line = this.#line("div", start, end, properties, this.#marked(start, end, matches));
      const heading = this.headings.get(start);
      line.classList.toggle("heading", !isCode && Boolean(heading) && words.includes(heading));
      if (lineNumber && words.endsWith("\n")) lineNumber++;
      const turnsPage = words.endsWith(PAGE_BREAK) && end + 1 < this.text.length;
      return [line, turnsPage && h("p.divider", `Page ${this.#pageAt(end + 1)}`)];
    });
  }

  #drawFenced(block, from, to, matches) {
    const isFence = (line) => {
      const start = Number(line.dataset.start);
      return FENCE.test(line.textContent) && (start === block.start || start + line.textContent.length === block.end);
    };
    return h("div.fenced", this.#drawLines(from, to, matches, true).filter((line) => line && !isFence(line)));
  }

  /** A table that began before the stretch is drawn with its first row, which names the columns. */
  #drawTable(block, from, to, matches) {
    const rows = [...this.text.slice(block.start, block.end).matchAll(/.+/g)].filter(({ 0: words, index }, place) => {
      return place === 0 || (place > 1 && block.start + index + words.length > from && block.start + index < to);
    });
    const drawn = rows.map(({ 0: words, index }) => {
      const start = block.start + index;
      const cells = [...words.matchAll(CELL)].map((cell) => {
        const first = start + cell.index;
        const parts = this.#marked(first, first + cell[0].length, matches).flat(Infinity);
        return h(index ? "td" : "th", { dir: "auto" }, parts.map((part) => part.replaceAll?.("\\|", "|") ?? part));
      });
      return this.#line("tr", start, start + words.length, {}, cells);
    });
    return h("div.table", { tabIndex: 0, role: "group", ariaLabel: "Table" }, h("table", drawn));
  }

  #line(tag, start, end, properties, content) {
    const [first, last] = this.passage;
    const line = h(`${tag}.text-line`, { "data-start": start, ...properties }, content);
    line.classList.toggle("passage", this.isPassagePart && end > first && start < last);
    return line;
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

/** Marked words that follow one another make one mark, so that a phrase is one stop for a reader. */
function joined(text, spans) {
  const marks = [];
  for (const [start, end] of spans) {
    if (marks.length && /^[ _-]?$/.test(text.slice(marks.at(-1)[1], start))) marks.at(-1)[1] = end;
    else marks.push([start, end]);
  }
  return marks;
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
