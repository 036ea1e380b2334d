// The watches, their matches, and the preview of what a draft would match.

import { post, remove } from "../api.js";
import { canWrite } from "../collection.js";
import { h, icon, iconButton } from "../dom.js";
import { attempt, blank, toast } from "../feedback.js";
import { ago, counted, number, quoted } from "../format.js";
import { documentLink } from "../reader/document.js";
import { addressOf, changed, go, parameter, parameters } from "../router.js";
import { editAddress, withExample } from "./form.js";

export const watchList = (watches) =>
  watches.length > 0 && h("section.card", h("h2", "Your watches"), h("ul.watches", watches.map(watchItem)));

function watchItem(watch) {
  const { name, query, like, where, threshold, chosen_threshold: chosen } = watch;
  const isChosen = name === parameter("watch");
  const discard = attempt(async () => {
    await remove("watches", { name });
    toast(`Removed ${quoted(name)}.`, () => post("watches/restore", null, { name }));
    if (parameter("edit") === name || isChosen) go(addressOf("watches"), { replace: true });
  });
  const definition = [query !== name && query, like.length > 0 && counted(like.length, "example"), where !== name && where];
  const link = { href: addressOf("watches", { watch: !isChosen && name }), ariaCurrent: isChosen, "data-key": name };
  const edit = () => (go(editAddress(watch)), document.querySelector("input[name=q]").focus());
  return h(
    "li",
    h(
      "a",
      link,
      h("b", { dir: "auto" }, name),
      h("span", definition.filter(Boolean).join(" · ")),
      h("span", `Threshold ${threshold.toFixed(2)}${chosen === null ? ", automatic" : ""}`),
    ),
    canWrite() && [iconButton("pencil", `Edit ${name}`, edit), iconButton("bin", `Remove ${name}`, discard)],
  );
}

/** `shown` is the name of the one watch whose matches these are, if they are not everyone's. */
export function matchList({ matches, total }, shown, page, pageSize) {
  const link = (values, text) => h("a", { href: changed({ page: "", ...values }), "data-key": text }, text);
  const heading = h(
    "header",
    h("h2", shown ? `Matches of ${quoted(shown)}` : "New matches"),
    total > 0 && h("span.note", number(total)),
    shown && link({ watch: "" }, "Show all"),
  );
  const items = matches.map(({ watch, id, title, score, added }) =>
    h(
      "li",
      documentLink(id, title, { "data-key": `${watch} ${id}` }),
      h("p.details", h("span.chip", icon("bell"), watch), h("span", `score ${score.toFixed(2)}`), h("time", { dateTime: added }, ago(added))),
    ),
  );
  const pages = [page > 1 && link({ page: page - 1 }, "Newer"), page * pageSize < total && link({ page: page + 1 }, "Older")];
  const waiting = blank("bell", "Nothing yet", h("p", "Matches appear here as documents are added."));
  return [heading, items.length ? h("ul.brief", items) : waiting, pages.some(Boolean) && h("p.row", pages)];
}

/** A watch takes its words as they are typed, so the `corrected` query of a search is only offered. */
export function previewList({ would_match: count, documents, matches, near_misses: misses }, corrected) {
  const item = ({ id, title, score }) =>
    h(
      "li.line",
      h("span", documentLink(id, title)),
      h("small", score.toFixed(2)),
      !parameters("like").includes(id) && iconButton("plus", `Use ${title || id} as an example`, () => go(withExample(id), { replace: true }), id),
    );
  const rest = count > matches.length && h("p.note", `… and ${number(count - matches.length)} more`);
  return [
    h("header", h("h2", "Preview"), h("span.note", { role: "status" }, `${number(count)} of ${counted(documents, "document")} so far would match`)),
    corrected && h("p.altered", h("span", "A watch does not correct spelling. Did you mean ", h("a", { href: changed({ q: corrected }) }, h("b", corrected)), "?")),
    h("ul.brief", matches.map(item)),
    rest,
    misses.length > 0 && [h("p.divider", "Just under the threshold"), h("ul.brief.misses", misses.map(item))],
  ];
}
