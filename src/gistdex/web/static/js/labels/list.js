// The documents that have labels, where each one's can be corrected.

import { get, latestOnly } from "../api.js";
import { fill, h, redraw } from "../dom.js";
import { showProblem } from "../feedback.js";
import { quoted } from "../format.js";
import { documentLink } from "../reader/document.js";
import { changed, parameter } from "../router.js";
import { labelEditor } from "./editor.js";

const PAGE = 20;

/** The parameter `of` names a label to list, and `page` says how far. */
export function labelledList(lifetime) {
  const [header, items, footer] = [h("header"), h("ul.brief"), h("div")];
  const element = h("section.card", { ariaLabel: "Labelled documents", hidden: true }, header, items, footer);
  const nextSignal = latestOnly(lifetime);
  const rows = new Map();
  let shown;

  // A row stays in its place while the user works on it, even if it no longer has the label.
  function drawRows(documents) {
    const isEditing = items.contains(document.activeElement) && shown === changed({});
    for (const found of documents) {
      if (!rows.has(found.id)) {
        const editor = labelEditor();
        rows.set(found.id, { editor, element: h("li.labelled", documentLink(found.id, found.title), editor.element) });
      }
      rows.get(found.id).editor.update(found);
    }
    if (!isEditing) fill(items, documents.map(({ id }) => rows.get(id).element));
  }

  async function load(signal) {
    const [label, page] = [parameter("of"), Math.max(1, Number.parseInt(parameter("page")) || 1)];
    const { documents } = await get("labels/documents", { label, k: PAGE + 1, offset: (page - 1) * PAGE }, signal);
    const link = (values, text) => h("a", { href: changed({ page: "", ...values }), "data-key": text }, text);
    element.hidden = !label && page === 1 && !documents.length && !items.contains(document.activeElement);
    redraw(header, h("h2", label ? `Labelled ${quoted(label)}` : "Labelled documents"), label && link({ of: "" }, "Show all"));
    drawRows(documents.slice(0, PAGE));
    const pages = [page > 1 && link({ page: page - 1 }, "Newer"), documents.length > PAGE && link({ page: page + 1 }, "Older")];
    redraw(footer, !documents.length && h("p.note", "There are none."), pages.some(Boolean) && h("p.row", pages));
    if (label && shown !== changed({})) element.scrollIntoView({ block: "nearest" });
    shown = changed({});
  }

  return { element, update: () => load(nextSignal()).catch((error) => showProblem(footer, error)) };
}
