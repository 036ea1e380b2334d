// Correcting one document's labels, in the reader and in the list of labelled documents.

import { get } from "../api.js";
import { canWrite } from "../collection.js";
import { fill, h, icon, redraw } from "../dom.js";
import { attempt, toast } from "../feedback.js";
import { createLabel, relabel, undo } from "./changes.js";

const names = document.querySelector("#label-names");

/** An input that suggests the labels that there are. */
export function labelInput(properties) {
  const onfocus = async () => {
    const { keys = {} } = await get("labels").catch(() => ({})); // It works without suggestions.
    fill(names, Object.keys(keys).map((value) => h("option", { value })));
  };
  const input = h("input", { autocomplete: "off", dir: "auto", onfocus, ...properties });
  input.setAttribute("list", names.id);
  return input;
}

/** `update` takes the document as the server has it now. */
export function labelEditor() {
  const chips = h("span.chips");
  const input = labelInput({ ariaLabel: "Add a label", placeholder: "Add a label" });
  let found;

  async function set(labels, created) {
    const entry = await relabel(found.id, found.title, labels, created);
    update({ ...found, labels });
    input.focus();
    if (entry) toast(`${entry.about}.`, () => undo(entry));
  }

  function update({ id, title, labels }) {
    found = { id, title, labels };
    const remover = (label) => {
      const onclick = attempt(() => set(found.labels.filter((other) => other !== label)));
      return h("button", { type: "button", ariaLabel: `Take off the label ${label}`, "data-key": label, onclick }, icon("close"));
    };
    redraw(chips, labels.map((label) => h("span.chip", icon("tag"), label, canWrite() && remover(label))));
  }

  const onsubmit = attempt(async () => {
    const name = input.value.trim();
    if (!name) return;
    const { label, created } = await createLabel(name);
    await set([...new Set([...found.labels, label])], created);
    input.value = "";
  });
  return { update, element: h("form.label-editor", { onsubmit }, chips, canWrite() && input) };
}
