// The reader's place in a text: stepping from match to match, and keeping the place in the address.
//
// The parameter `at` is the offset of the current match, or else of the first line in view.

import { fill, h, iconButton } from "../dom.js";
import { number } from "../format.js";
import { amendAddress, parameter } from "../router.js";

const SETTLE_MS = 150;
const SHOWN_OF_A_PLACE = 30;

/** `sheet` scrolls `text`, under a `header` that stays put. `places` leads to the hit's best passages. */
export function textNavigator(text, sheet, header, lifetime) {
  const starts = text.matches.map(([start]) => start);
  const [where, count] = [h("span.where"), h("span.count", { role: "status" })];
  const steps = [iconButton("up", "Previous match", () => step(-1)), iconButton("down", "Next match", () => step(1))];
  const hasPlaces = starts.length + text.pageBreaks.length + text.sections.length > 0;
  const element = h("div.navigator", { hidden: !hasPlaces }, where, starts.length > 0 && [count, steps]);
  const places = h("nav.places", { ariaLabel: "Best places", hidden: text.passages.length < 2 }, h("span.overline", "Best places"), text.passages.map(placeButton));
  let place, timer;

  function placeButton(passage) {
    const offset = text.placeIn(passage) ?? passage[0];
    const onclick = () => (moveTo(offset), amendAddress({ at: String(offset) }));
    const about = text.describe(offset).split(" › ").at(-1) || `${text.text.slice(offset, offset + SHOWN_OF_A_PLACE).trim()}…`;
    return h("button.chip", { onclick, dir: "auto" }, about);
  }

  function note(offset) {
    place = offset;
    text.element.querySelector("mark.current")?.classList.remove("current");
    text.markAt(offset)?.classList.add("current");
    const rank = starts.indexOf(offset) + 1;
    fill(where, h("bdi", text.describe(offset))).title = where.textContent;
    fill(count, rank ? `${number(rank)} of ${number(starts.length)}` : `${number(starts.length)} marked`);
  }

  function isInView(target) {
    const { top, bottom } = target?.getBoundingClientRect() ?? {};
    return top >= header.getBoundingClientRect().bottom && bottom <= sheet.clientHeight;
  }

  function moveTo(offset) {
    const target = text.elementAt(offset);
    note(offset);
    if (target?.matches("mark")) isInView(target) || target.scrollIntoView({ block: "center", inline: "nearest" });
    else if (target && offset) sheet.scrollBy(0, target.getBoundingClientRect().top - header.getBoundingClientRect().bottom);
  }

  function step(direction) {
    if (!starts.length) return;
    const next = direction > 0 ? starts.find((at) => at > place) : starts.findLast((at) => at < place);
    moveTo(next ?? starts.at(direction > 0 ? 0 : -1));
    amendAddress({ at: String(place) });
  }

  function followScrolling() {
    if (lifetime.aborted) return;
    if (!isInView(text.markAt(place))) note(text.offsetBelow(header.getBoundingClientRect().bottom));
    amendAddress({ at: String(place) });
  }

  /** Call it once the text and `element` are in the page. */
  function start() {
    const asked = Number.parseInt(parameter("at"));
    moveTo(asked >= 0 ? Math.min(asked, text.text.length) : text.bestPlace);
    const onscroll = () => {
      clearTimeout(timer);
      timer = setTimeout(followScrolling, SETTLE_MS);
    };
    sheet.addEventListener("scroll", onscroll, { signal: lifetime });
  }

  return { element, places, start, step };
}
