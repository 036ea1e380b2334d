// Search: results as you type, with filters, sorting, and keyword beside hybrid.

import { isAnsweringUpload } from "../activity.js";
import { latestOnly } from "../api.js";
import { canWrite, fieldsOf, info, typeOf } from "../collection.js";
import { fill, h, icon, redraw, redrawFor, select } from "../dom.js";
import { problem } from "../feedback.js";
import { counted } from "../format.js";
import { addressOf, changed, earlierScroll, go, parameter, viewAddress } from "../router.js";
import { completionList, queryWords, searchBox } from "../search/box.js";
import { filterPanel } from "../search/facets.js";
import { filterChips, filterExpression, filterParameters } from "../search/filters.js";
import { pageNumber, results } from "../search/results.js";

const MODES = { "": "Hybrid", keyword: "Keyword", semantic: "Meaning", compare: "Side by side" };
const ORDERS = { date: ["newest first", "oldest first"], number: ["highest first", "lowest first"] };
const TIPS = [
  ['"heat flow"', "an exact phrase"],
  ["+valve -pump", "with one word, without another"],
  ["seal OR gasket", "either word"],
  ["title:report", "a word in the title, or in another field"],
];

export function searchView(root, lifetime) {
  const [box, filters] = [searchBox(lifetime), filterPanel()];
  const completions = completionList(box.input, lifetime);
  const [modes, order, actions] = [modeSwitch(), h("div.order"), h("div.actions")];
  const [chips, summary, content] = [h("div.chips"), h("p.summary", { role: "status" }), h("div.results")];
  const unfold = ({ currentTarget }) => (currentTarget.ariaExpanded = filters.element.classList.toggle("open"));
  const toggle = h("button.button.unfold", { ariaExpanded: false, onclick: unfold }, icon("filter"), "Filters");
  const plain = h("input", { type: "checkbox", onchange: () => go(changed({ plain: plain.checked && 1, page: "" })) });
  const plainSwitch = h("label.check.plain", { title: "Read quotes, - and OR as part of the text, as in a pasted error" }, plain, "Plain text");
  const top = h("div.top", h("h1.unseen", "Search"), box.element, completions.element, h("div.toolbar", modes, toggle, order, plainSwitch));
  const page = h("div.search", top, h("section.found", { ariaLabel: "Results" }, chips, h("div.overview", summary, actions), content), filters.element);
  fill(root, page);
  if (!parameter("doc") && !isAnsweringUpload() && matchMedia("(hover: hover)").matches) box.input.focus({ preventScroll: true });
  addEventListener("keydown", (event) => stepThroughHits(event, page), { signal: lifetime });
  const nextSignal = latestOnly(lifetime);
  let shownPage, shownAddress;

  async function search(signal) {
    const query = { ...queryWords(), where: filterExpression() };
    const isAsked = query.q.trim() || query.where || parameter("sort");
    content.ariaBusy = true;
    const shown = isAsked ? await results(query, signal).catch(failed) : { content: tips() };
    if (signal.aborted) return;
    content.ariaBusy = false;
    fill(summary, shown.summary);
    redraw(content, shown.content);
    if (shownAddress !== viewAddress() && earlierScroll() !== undefined) scrollTo(0, earlierScroll());
    else if (shownPage && shownPage !== pageNumber()) {
      scrollTo(0, 0);
      if ([document.body, content].includes(document.activeElement)) content.querySelector("h3 a")?.focus();
    }
    [shownPage, shownAddress] = [pageNumber(), viewAddress()];
    if (!shown.hasFailed) await filters.count(query, signal);
  }

  return () => {
    box.input.placeholder = `Search ${counted(info.documents, "document")}`;
    page.classList.toggle("wide", parameter("mode") === "compare");
    plain.checked = Boolean(parameter("plain"));
    modes.hidden = !info.model;
    for (const radio of modes.elements) radio.checked = radio.value === parameter("mode");
    redrawFor([orders(), parameter("sort")], order, orderChoice).hidden = parameter("mode") === "compare";
    redraw(chips, filterChips());
    redraw(actions, queryActions());
    filters.showAddress();
    completions.update();
    search(nextSignal());
  };
}

function failed(error) {
  const again = h("a.button", { href: changed({}) }, "Try again");
  return { hasFailed: true, content: h("div.stack.start", problem(error), error.status !== 400 && again) };
}

function modeSwitch() {
  const options = Object.entries(MODES).map(([value, name]) => {
    const onchange = () => go(changed({ mode: value, page: "" }));
    return h("label", h("input", { type: "radio", name: "mode", value, onchange }), h("span", name));
  });
  return h("fieldset.segments", { ariaLabel: "Ranking" }, options);
}

const orders = () =>
  fieldsOf("date", "number").flatMap((field) => {
    const [down, up] = ORDERS[typeOf(field)];
    return [[`${field}:desc`, `${field}, ${down}`], [field, `${field}, ${up}`]];
  });

function orderChoice([options, chosen]) {
  const onchange = ({ target }) => go(changed({ sort: target.value, page: "" }));
  const properties = { ariaLabel: "Order", "data-key": "order", onchange };
  return options.length > 0 && select([["", "Best first"], ...options], chosen, properties);
}

function queryActions() {
  const [q, where] = [parameter("q").trim(), filterExpression()];
  const link = (view, values, picture, text) =>
    h("a.button.quiet", { href: addressOf(view, { q, plain: parameter("plain"), ...values }), "data-key": view }, icon(picture), text);
  const reading = { typing: parameter("typing"), exact: parameter("exact") };
  return (q || where) && [
    link("map", { ...reading, ...filterParameters() }, "map", "On the map"),
    canWrite() && link("watches", { where }, "bell", "Watch"),
  ];
}

function tips() {
  const about = info.model
    ? "gistdex has learned what words mean in this collection, so it also finds documents that say the same thing another way."
    : "These documents have not been learned yet, so search goes by keywords alone.";
  const rows = TIPS.map(([example, meaning]) => h("div", h("dt", h("code", example)), h("dd", meaning)));
  return h("div.tips", h("h2", "Ask in your own words"), h("p", about), h("dl", rows));
}

/** The arrow keys lead from the box through the hits, and back. */
function stepThroughHits(event, page) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...page.querySelectorAll(".searchbox input, .hit h3 a")];
  const at = stops.indexOf(document.activeElement);
  if (!step || at < 0 || event.isComposing || !stops[at + step]) return;
  event.preventDefault();
  stops[at + step].focus();
}
