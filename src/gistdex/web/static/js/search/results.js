// A page of results, with what the search has to say about them.

import { find, post } from "../api.js";
import { info } from "../collection.js";
import { h } from "../dom.js";
import { blank } from "../feedback.js";
import { capitalised, counted, inPageWords, listed, number, quoted } from "../format.js";
import { changed, parameter } from "../router.js";
import { searchFor } from "./box.js";
import { hitList } from "./hits.js";

const [PAGE, MOST_EXCLUDED] = [10, 5];
const [MOST_HITS, DEEPEST_OFFSET, LONGEST_CLICKED] = [1000, 10_000, 1000]; // The server's limits.
const LAST_PAGE = DEEPEST_OFFSET / PAGE;

export const pageNumber = () => Math.min(Math.max(1, Number.parseInt(parameter("page")) || 1), LAST_PAGE);

const keywordMatches = (n) => counted(n, "keyword match", "keyword matches");

/** Resolves to a one-line `summary` and the `content`. */
export async function results(query, signal) {
  const offset = (pageNumber() - 1) * PAGE;
  const comparing = parameter("mode") === "compare";
  const sort = (!comparing && parameter("sort")) || null;
  const asked = (comparing ? ["keyword", "hybrid"] : [parameter("mode") || null]).map((mode) => ({ ...query, mode, sort }));
  const answers = await Promise.all(asked.map((one) => find("search", { ...one, offset, k: PAGE + 1 }, signal)));
  const [answer, pages] = [answers.at(-1), answers.map(({ hits }) => hits.slice(0, PAGE))];
  const notes = [alterationNote(answer), excludedNote(answer), missingNote(answer, query), answer.notices.map(notice)];
  if (!pages.some((hits) => hits.length)) return { content: [notes, offset ? pastTheEnd(answer.total) : nothingFound(query)] };

  const listOf = (ranking) => (hits, skipped = 0, aside = null) =>
    hitList(hits, { start: offset + skipped + 1, aside, onOpen: (hit, rank) => logClick(ranking, hit, rank) });
  const remaining = await matchesRemaining(asked.at(-1), answer.total, offset, signal);
  const matchesGoOn = remaining > pages.at(-1).filter((hit) => hit.is_match).length;
  const lists = comparing
    ? comparison(pages, asked.map(listOf))
    : divided(pages[0], matchesGoOn ? null : answer.total, listOf(asked[0]));
  const hasMore = answers.some(({ hits }) => hits.length > PAGE);
  const isCutOff = hasMore && pageNumber() === LAST_PAGE;
  const rest = isCutOff && h("p.divider", `Only the first ${number(DEEPEST_OFFSET)} hits can be listed. Add a word or a filter to reach the rest.`);
  return {
    summary: summaryOf(query, answer.total),
    content: [notes, h("h2.unseen", "Results"), lists, rest, pager(hasMore && !isCutOff && (matchesGoOn ? "Next" : "More by meaning"))],
  };
}

/** How many keyword matches earlier pages have not shown. It is exact only where it may be the last. */
async function matchesRemaining(ranking, total, offset, signal) {
  if (!offset || !total || total > offset + PAGE) return total;
  const starts = Array.from({ length: Math.ceil(offset / MOST_HITS) }, (_, part) => part * MOST_HITS);
  const parts = starts.map((start) => ({ ...ranking, offset: start, k: Math.min(MOST_HITS, offset - start) }));
  return (await find("search/ids", parts, signal)).reduce((left, { matches }) => left - matches, total);
}

/** Draws a line after the last of `total` keyword matches, if it is on this page or an earlier one. */
function divided(hits, total, list) {
  if (!total) return list(hits);
  const end = hits.findLastIndex((hit) => hit.is_match) + 1;
  const rest = end < hits.length && " Those below have none of your words, and were found by meaning.";
  const line = end ? `End of the ${keywordMatches(total)}.` : `The ${keywordMatches(total)} ended on an earlier page.`;
  if (!rest && hits.length < PAGE) return list(hits);
  return [end > 0 && list(hits.slice(0, end)), h("p.divider", h("b", line), rest), rest && list(hits.slice(end), end)];
}

function summaryOf({ q, complete }, total) {
  if (!q.trim()) return counted(total, "document");
  const count = total ? keywordMatches(total) : "No keyword matches, so these were found by meaning";
  return [count, complete && h("span.keys", " · Press Enter if the last word is whole")];
}

/** `tune` takes a click as a verdict on the default ranking, so no other one counts. */
function logClick({ q, mode, sort }, hit, position) {
  if (!info.server.log_clicks || !q.trim() || q.length > LONGEST_CLICKED || sort || (mode ?? "hybrid") !== "hybrid") return;
  post("clicks", { query: q.trim(), id: hit.id, position }).catch(() => {}); // Not worth an interruption.
}

function comparison([keyword, hybrid], [keywordList, hybridList]) {
  const movement = (hit, place) => {
    const before = keyword.findIndex((other) => other.id === hit.id);
    if (before < 0) return h("span.moved", { title: "Not on the keyword page" }, "new");
    return before > place && h("span.moved", `up ${before - place}`);
  };
  const column = (name, about, hits) => h("section", { ariaLabel: name }, h("header", h("b", name), about), hits);
  return h(
    "div.columns",
    column("Keyword", "the words alone", keywordList(keyword)),
    column("Hybrid", "the words and what they mean", hybridList(hybrid, 0, movement)),
  );
}

function alterationNote({ corrected, alterations }) {
  const others = alterations.filter(({ kind }) => kind !== "spelling").flatMap(({ words }) => words);
  if (!corrected && !others.length) return null;
  return h(
    "p.altered",
    corrected && h("span", "Did you mean ", h("a", { href: searchFor(corrected) }, h("b", corrected)), "? These are its results."),
    others.length > 0 && h("span", "Also searched for ", h("b", others.join(", ")), "."),
    h("a", { href: searchFor(parameter("q"), { exact: 1 }) }, "Search only for what I typed"),
  );
}

function excludedNote({ excluded }) {
  const shown = [...excluded.slice(0, MOST_EXCLUDED).map(quoted), ...(excluded.length > MOST_EXCLUDED ? ["more"] : [])];
  const asText = h("a", { href: changed({ plain: 1, page: "" }) }, "Search for it as plain text");
  return excluded.length > 0 && h("p.altered", h("span", `Documents that have ${listed(shown, "disjunction")} are left out.`), asText);
}

const notice = (text) => h("p.missing", `${capitalised(inPageWords(text))}.`);

function missingNote({ missing, nothing_relevant: isDoubtful, hits, alterations }, { where }) {
  const words = missing.filter((word) => !alterations.some(({ original }) => original.split(" ").includes(word)));
  const absent = words.length > 0 && `No document ${where ? "within the filters " : ""}has ${listed(words.map(quoted), "disjunction")}.`;
  const doubt = isDoubtful && hits.length > 0 && " These hits have little of what you asked, so the answer may not be here.";
  return (absent || doubt) && h("p.missing", absent, doubt);
}

/** `next` is the text of the link to the next page, if there is one. */
function pager(next) {
  const page = pageNumber();
  const link = (to, text) => (text ? h("a.button", { href: changed({ page: to > 1 && to }) }, text) : h("i"));
  const links = [link(page - 1, page > 1 && "Previous"), `Page ${page}`, link(page + 1, next)];
  return (next || page > 1) && h("nav.pager", { ariaLabel: "Pages" }, links);
}

function nothingFound({ where }) {
  const advice = where ? "Try other words, or remove a filter." : "Try other words, or fewer.";
  return h("div", { role: "status" }, blank("search", "Nothing found", h("p", advice)));
}

function pastTheEnd(total) {
  const last = Math.min(Math.ceil(total / PAGE), pageNumber() - 1);
  const back = h("a.button", { href: changed({ page: last > 1 && last }) }, `Go to page ${Math.max(last, 1)}`);
  return h("div", { role: "status" }, blank("search", `The hits end before page ${pageNumber()}`, back));
}
