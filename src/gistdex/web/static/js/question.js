// Asking before a change that is hard to take back.

import { fill, h } from "./dom.js";

const dialog = document.querySelector("#question");

/** Resolves to the key of the answer that the user chose, or to "" if they cancelled.
 *
 * `answers` maps keys to the buttons' texts. The first is the default, unless it is `dangerous`.
 */
export function ask(heading, body, answers, { dangerous = false } = {}) {
  const buttons = Object.entries(answers).map(([value, text], place) =>
    h(place ? "button.button" : `button.button.${dangerous ? "danger" : "primary"}`, { value }, text),
  );
  const cancel = { type: "button", autofocus: dangerous, onclick: () => dialog.close() };
  const row = h("div.row.wrap", buttons, h("button.button.quiet", cancel, "Cancel"));
  fill(dialog, h("form.stack", { method: "dialog" }, h("h2", { id: "question-title" }, heading), body, row));
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}
