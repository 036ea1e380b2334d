// Beside the map: its legend, or the documents that are selected.

import { canWrite } from "./collection.js";
import { h, icon, iconButton } from "./dom.js";
import { attempt } from "./feedback.js";
import { counted, number } from "./format.js";
import { labelAll } from "./labels/changes.js";
import { labelInput } from "./labels/editor.js";
import { documentLink } from "./reader/document.js";

const LISTED = 50;

/** It is also the way into the map for a keyboard or a screen reader. */
export function legend({ ids, colour, predicted }, viewer, onSelect) {
  const list = (groups) =>
    h(
      "ul.regions",
      groups.map(({ name, points, colour: own }) => {
        const dot = own && h("i.dot");
        if (dot) dot.style.background = own;
        const onclick = () => onSelect(points.map((point) => ids[point]), name);
        return h("li", h("button.region", { onclick, title: name, "data-key": name }, dot, h("span", { dir: "auto" }, name), h("small", number(points.length))));
      }),
    );
  const guesses = predicted.reduce((a, b) => a + b, 0);
  return [
    colour === "label" && [list(viewer.groups), guesses > 0 && h("p.note", `${number(guesses)} of these colours are predictions.`)],
    h("h2.overline", "Regions"),
    list(viewer.regions),
    h("p.note", "Click a point to read it. Shift-drag to select an area."),
  ];
}

/** `titled` has each document's id and title. */
export function selectionPanel(titled, name, form, onClear) {
  const items = h("ul.brief");
  const showMore = () => {
    const next = titled.slice(items.children.length, items.children.length + LISTED);
    items.append(...next.map(([id, title]) => h("li", documentLink(id, title))));
    more.hidden = items.children.length >= titled.length;
  };
  const more = h("button.button", { onclick: showMore }, "Show more");
  showMore();
  const heading = h("div", { role: "status" }, h("h2", name), h("p.note", counted(titled.length, "document")));
  return [
    h("header", heading, iconButton("close", "Clear the selection", onClear)),
    canWrite() && titled.length > 0 && form,
    items,
    more,
  ];
}

/** One form serves every selection, so that what is typed outlasts a redraw. */
export function labelForm(selectedIds) {
  const input = labelInput({ ariaLabel: "Label for the selection", placeholder: "Label", required: true, "data-key": "label" });
  const onsubmit = attempt(async () => {
    if (input.value.trim() && (await labelAll(selectedIds(), input.value.trim()))) input.value = "";
  });
  return h("form.row", { onsubmit }, input, h("button.button", icon("tag"), "Label all"));
}
