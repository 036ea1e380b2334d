// Search: results as you type, facets, pages, and keyword beside hybrid.

import { addressOf, changed, go, parameter } from "../router.js";
import { get, latestOnly, post } from "../api.js";
import { canWatch, info, isSharded } from "../collection.js";
import { fill, h, icon, redraw } from "../dom.js";
import { blank, showProblem } from "../feedback.js";
import { countFacets, expressionForm, facetGroups, filterChips, filterQuery } from "../filters.js";
import { counted } from "../format.js";
import { hitList } from "../hits.js";
import { completed, searchBox } from "../searchbox.js";
import { rememberHit } from "../reader.js";

const PAGE = 10;
const MODES = { "": "Hybrid", keyword: "Keyword", semantic: "Meaning", compare: "Side by side" };
const TIPS = [
  ['"heat flow"', "an exact phrase"],
  ["+valve -pump", "with one word, without another"],
  ["seal OR gasket", "either word"],
  ["title:report", "a word in the title"],
];

const pageNumber = () => Math.max(1, Number.parseInt(parameter("page")) || 1);

export function searchView(root, lifetime) {
  const box = searchBox(`Search ${counted(info.documents, "document")}`, lifetime);
  const [modes, actions, groups] = [modeSwitch(), h("div.actions"), h("div")];
  const expression = expressionForm();
  const [chips, results] = [h("div.chips"), h("div.results")];
  const summary = h("p.summary", { role: "status" });
  const facets = h("aside.facets", { ariaLabel: "Filters" }, groups, expression);
  const unfold = ({ currentTarget }) => (currentTarget.ariaExpanded = facets.classList.toggle("open"));
  const toggle = h("button.button.unfold", { ariaExpanded: false, onclick: unfold }, icon("filter"), "Filters");
  const top = h("div.top", h("h1.unseen", "Search"), box, h("div.toolbar", modes, toggle, actions));
  const found = h("section.found", { ariaLabel: "Results" }, chips, summary, results);
  const page = h("div.search", top, found, facets);
  fill(root, page);
  if (!parameter("doc") && matchMedia("(hover: hover)").matches) box.querySelector("input").focus();
  addEventListener("keydown", (event) => stepThroughHits(event, page), { signal: lifetime });

  const nextSignal = latestOnly(lifetime);
  let shownAddress, shownPage;

  async function search(signal) {
    const filter = filterQuery();
    const asked = parameter("q").trim() || filter.where;
    const query = { q: await completed(parameter("q"), signal), alter: !parameter("exact"), ...filter };
    const shown = asked ? await resultsOf(query, signal) : tips();
    fill(results, shown);
    if (shownPage && shownPage !== pageNumber()) {
      scrollTo(0, 0);
      if (document.activeElement === document.body) results.querySelector("h3 a")?.focus();
    }
    shownPage = pageNumber();
    try {
      const { facets, total } = await countFacets(query, signal);
      redraw(groups, facetGroups(facets));
      fill(summary, asked && results.querySelector(".hit") && summaryOf(total));
    } catch (error) {
      showProblem(groups, error); // The hits stay.
    }
  }

  return () => {
    if (shownAddress === (shownAddress = changed({ doc: "" }))) return;
    page.classList.toggle("wide", parameter("mode") === "compare");
    for (const radio of modes.elements) radio.checked = radio.value === parameter("mode");
    expression.elements.where.value = parameter("where");
    fill(chips, filterChips());
    fill(actions, parameter("q").trim() && queryActions());
    const signal = nextSignal();
    search(signal).catch((error) => signal.aborted || (fill(summary), showProblem(results, error)));
  };
}

function modeSwitch() {
  const options = Object.entries(MODES).map(([value, name]) => {
    const onchange = () => go(changed({ mode: value, page: "" }));
    return h("label", h("input", { type: "radio", name: "mode", value, onchange }), h("span", name));
  });
  return h("fieldset.segments", { ariaLabel: "Ranking", hidden: !info.model }, options);
}

function queryActions() {
  const link = (view, picture, text) =>
    h("a.button.quiet", { href: addressOf(view, { q: parameter("q") }) }, icon(picture), text);
  return [!isSharded() && link("map", "map", "On the map"), canWatch() && link("watches", "bell", "Watch")];
}

function summaryOf(total) {
  if (!parameter("q").trim()) return counted(total, "document");
  if (!total) return "No document has these words, so these were found by meaning";
  return counted(total, "keyword match", "keyword matches");
}

async function resultsOf(query, signal) {
  const offset = (pageNumber() - 1) * PAGE;
  const comparing = parameter("mode") === "compare";
  const modes = comparing ? ["keyword", "hybrid"] : [parameter("mode") || null];
  const answers = await Promise.all(
    modes.map((mode) => get("search", { ...query, mode, offset, k: PAGE + 1 }, signal)),
  );
  const pages = answers.map((answer) => answer.hits.slice(0, PAGE));
  const list = (hits, mode, aside) => {
    const onOpen = (hit, place) => {
      rememberHit(hit);
      logClick(mode, hit, offset + place + 1);
    };
    return hitList(hits, { start: offset + 1, onOpen, aside });
  };
  const notes = alterationNotes(answers.at(-1));
  if (!pages.some((hits) => hits.length)) return [notes, nothingFound(query), pager(false)];
  const lists = comparing ? comparison(pages, list) : list(pages[0], modes[0]);
  return [notes, h("h2.unseen", "Results"), lists, pager(answers.some((a) => a.hits.length > PAGE))];
}

/** `tune` takes a click as a verdict on the default ranking, so no other one counts. */
function logClick(mode, hit, position) {
  const query = parameter("q").trim();
  if (!info.server.log_clicks || !query || (mode ?? "hybrid") !== "hybrid") return;
  post("clicks", { query, id: hit.id, position }).catch(() => {}); // Not worth an interruption.
}

function comparison([keyword, hybrid], list) {
  const movement = (hit, place) => {
    const before = keyword.findIndex((other) => other.id === hit.id);
    if (before < 0) return h("span.moved", { title: "Not on the keyword page" }, "new");
    return before > place && h("span.moved", `up ${before - place}`);
  };
  const column = (name, about, hits) => h("section", { ariaLabel: name }, h("header", h("b", name), about), hits);
  return h(
    "div.columns",
    column("Keyword", "the words alone", list(keyword, "keyword")),
    column("Hybrid", "the words and what they mean", list(hybrid, "hybrid", movement)),
  );
}

function alterationNotes({ corrected, alterations }) {
  const exact = h("a", { href: changed({ exact: 1, page: "" }) }, "Search only for what I typed");
  const others = alterations.filter(({ kind }) => kind !== "spelling").flatMap(({ words }) => words);
  if (!corrected && !others.length) return null;
  const meant = h("a", { href: changed({ q: corrected, page: "" }) }, h("b", corrected));
  return h(
    "p.altered",
    corrected && h("span", "Did you mean ", meant, "? These are its results."),
    others.length > 0 && h("span", "Also searched for ", h("b", others.join(", ")), "."),
    exact,
  );
}

function pager(hasMore) {
  const page = pageNumber();
  const link = (to, text, possible) =>
    possible ? h("a.button", { href: changed({ page: to > 1 && to }) }, text) : h("i");
  const links = [link(page - 1, "Previous", page > 1), `Page ${page}`, link(page + 1, "Next", hasMore)];
  return (hasMore || page > 1) && h("nav.pager", { ariaLabel: "Pages" }, links);
}

function nothingFound({ where }) {
  const advice = where ? "Try other words, or remove a filter." : "Try other words, or fewer.";
  return h("div", { role: "status" }, blank("search", "Nothing found", h("p", advice)));
}

function tips() {
  const about = info.model
    ? "gistdex has learned what words mean in this collection, so it also finds documents that say the same thing another way."
    : "There is no model yet, so search goes by keywords alone.";
  const rows = TIPS.map(([example, meaning]) => h("div", h("dt", h("code", example)), h("dd", meaning)));
  return h("div.tips", h("h2", "Ask in your own words"), h("p", about), h("dl", rows));
}

/** The arrow keys lead from the box through the hits, and back. */
function stepThroughHits(event, page) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...page.querySelectorAll("input[type=search], .hit h3 a")];
  const at = stops.indexOf(document.activeElement);
  if (!step || at < 0 || event.isComposing || !stops[at + step]) return;
  event.preventDefault();
  stops[at + step].focus();
}
