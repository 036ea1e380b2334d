// Watches: standing queries, and what they have matched among newly added documents.

import { find, get, latestOnly, pause } from "../api.js";
import { canWrite } from "../collection.js";
import { fill, h, redraw } from "../dom.js";
import { blank, showProblem } from "../feedback.js";
import { parameter } from "../router.js";
import { isDrafting, readDraft, watchForm } from "../watches/form.js";
import { matchList, previewList, watchList } from "../watches/lists.js";

const [MATCHES_SHOWN, PREVIEWED] = [100, 10];
const TYPING_PAUSE_MS = 250;

export function watchesView(root, lifetime) {
  const form = canWrite() ? watchForm(lifetime) : null;
  const [list, matches] = [h("div.watch-list"), h("section.card", { ariaLabel: "Matches" })];
  const preview = h("section.card", { ariaLabel: "Preview", hidden: true });
  const header = h("header", h("h1", "Watches"), h("p", "A watch is a search that keeps running, on every document added after it."));
  fill(root, h("div.page", header, h("div.split.watching", h("div.stack", form?.element, list), h("div.stack", preview, matches))));
  const nextSignal = latestOnly(lifetime);

  async function drawMatches(signal) {
    const { watches } = await get("watches", {}, signal);
    const name = watches.find((watch) => watch.name === parameter("watch"))?.name;
    const page = Math.max(1, Number.parseInt(parameter("page")) || 1);
    const found = await get("matches", { name, k: MATCHES_SHOWN, offset: (page - 1) * MATCHES_SHOWN }, signal);
    const advice = form ? "Describe what you care about, and new documents on it will be listed here." : "This server is read-only, so watches cannot be added here.";
    const none = blank("bell", "No watches yet", h("p", advice));
    redraw(list, watchList(watches));
    redraw(matches, watches.length ? matchList(found, name, page, MATCHES_SHOWN) : none);
  }

  async function drawPreview(signal) {
    preview.hidden = !isDrafting();
    if (isDrafting()) await pause(TYPING_PAUSE_MS, signal);
    const draft = await readDraft(signal);
    const { query, syntax, like, where, threshold } = draft;
    let found;
    try {
      found = (query || where || like.length > 0) && (await find("watches/preview", { query, syntax, like, where, threshold, k: PREVIEWED }, signal));
      const reading = query && (await find("search", { q: query, plain: !syntax, k: 0 }, signal));
      redraw(preview, found ? previewList(found, reading?.corrected) : h("p.note", "A preview needs words, a filter, or an example that is still in the index."));
    } finally {
      if (!signal.aborted) form.showDraft(draft, found);
    }
  }

  return () => {
    const signal = nextSignal();
    drawMatches(signal).catch((error) => showProblem(matches, error));
    if (!form) return;
    form.showAddress();
    drawPreview(signal).catch((error) => showProblem(preview, error));
  };
}
