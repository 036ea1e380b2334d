// Label: the document most worth labelling, one key press for its label, and the next.

import { get, post } from "../api.js";
import { canWrite } from "../collection.js";
import { fill, h, icon, isShortcut, redraw } from "../dom.js";
import { attempt, blank, whileWorking } from "../feedback.js";
import { percent } from "../format.js";
import { documentLink } from "../hits.js";
import { predictionsCard } from "../predictions.js";
import { documentBody } from "../document.js";

const NUMBERED = 9;
const MOST_SKIPPED = 100; // They travel in the URL of a request.

export function labelView(root, lifetime) {
  const reading = h("article.card.reading", { ariaLabel: "Document to label", tabIndex: 0 });
  const [choices, problems] = [h("div.choices"), h("div")];
  const [predictions, predict] = predictionsCard(lifetime);
  const last = h("p.note.last", { role: "status" });
  const input = h("input", { ariaLabel: "New label", placeholder: "New label", autocomplete: "off" });
  const [history, skipped, picked] = [[], [], new Set()];
  const known = new Set(); // Labels keep their order, and so their keys, while the view is open.
  let current, busy;

  /** One step at a time, so that a key pressed early cannot label a document not yet seen. */
  const step = (action) =>
    attempt(async (event) => {
      if (busy) return;
      busy = page.ariaBusy = true;
      try {
        await action(event);
      } finally {
        busy = page.ariaBusy = false;
      }
    }, problems);

  async function show(returning) {
    const asking = () => get("suggestions", { n: 1, skip: skipped.slice(-MOST_SKIPPED) }, lifetime);
    const first = () => whileWorking("suggest", reading, "Reading the collection", asking());
    const next = async () => (await (current ? asking() : first())).suggestions[0];
    const [suggestion, { labels }] = await Promise.all([returning ?? next(), get("labels", {}, lifetime)]);
    const found = suggestion && (await get("documents", { id: suggestion.id }, lifetime)).documents[0];
    current = suggestion;
    picked.clear();
    for (const label of known) if (!Object.hasOwn(labels, label)) known.delete(label);
    for (const label of Object.keys(labels)) known.add(label);
    const finished = blank("tag", "Nothing is left to label", h("p", "Every document has a label, or was skipped."));
    fill(reading, found ? documentBody(found) : finished).scrollTo(0, 0);
    drawChoices();
    undoButton.disabled = !history.length;
    predict(labels);
  }

  const give = (labels) =>
    step(async () => {
      if (!current || !labels.length) return;
      const { before } = await post("labels", { labels: { [current.id]: labels } });
      history.push({ suggestion: current, before });
      fill(last, "Labelled ", documentLink(current.id, current.title), " as ", h("b", labels.join(", ")));
      input.value = "";
      reading.focus({ preventScroll: true });
      await show();
    })();
  const skip = step(async () => {
    if (!current) return;
    skipped.push(current.id);
    history.push({ suggestion: current });
    fill(last, "Skipped ", documentLink(current.id, current.title));
    await show();
  });
  const undo = step(async () => {
    if (!history.length) return;
    const { suggestion, before } = history.at(-1);
    if (before) await post("labels", { labels: before });
    else skipped.pop();
    history.pop();
    fill(last, "Undone.");
    await show(suggestion);
  });
  const choose = (label, adding) => {
    if (!adding) return give([...new Set([...picked, label])]);
    if (!picked.delete(label)) picked.add(label);
    return drawChoices();
  };

  function drawChoices() {
    const buttons = [...known].map((label, place) => {
      const chance = current && Object.hasOwn(current.scores, label) ? current.scores[label] : null;
      const properties = {
        "data-key": label,
        ariaPressed: picked.has(label) || null,
        disabled: !current,
        onclick: (event) => choose(label, event.shiftKey),
      };
      const key = h("kbd", { ariaHidden: true }, place < NUMBERED && String(place + 1));
      const button = h("button.choice", properties, key, h("span", label), chance !== null && h("small", percent(chance)));
      button.style.setProperty("--share", percent(chance ?? 0));
      button.classList.toggle("likely", Boolean(current?.labels.includes(label)));
      return button;
    });
    redraw(choices, buttons.length ? buttons : h("p.note", "Type a label for this document to begin."));
  }

  function onKey(event) {
    if (event.key === "Escape" && event.target === input) return reading.focus();
    if (!isShortcut(event) || event.repeat) return;
    const label = [...known][event.code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1] - 1];
    const accept = () => give(picked.size ? [...picked] : (current?.labels ?? []));
    const action = label
      ? () => choose(label, event.shiftKey)
      : { s: skip, u: undo, n: () => input.focus(), enter: !event.target.closest("a, button") && accept }[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  const keyed = (key, ...content) => [content, h("kbd", { ariaHidden: true }, key)];
  const undoButton = h("button.button", { onclick: undo, disabled: true }, keyed("U", icon("undo"), "Undo"));
  const onsubmit = attempt(() => input.value.trim() && choose(input.value.trim()));
  const controls = h(
    "section.card.stack.controls",
    h("h2", "Which label fits?"),
    choices,
    h("form.row", { onsubmit }, input, h("button.button", keyed("N", "Add"))),
    h("div.row", h("button.button", { onclick: skip }, keyed("S", "Skip")), undoButton),
    h("p.note.keys", h("kbd", "Enter"), " takes the prediction. ", h("kbd", "Shift"), " picks several."),
    problems,
    last,
  );
  const about = "Label a few documents, and gistdex sorts the rest. It asks about those that teach it most.";
  const page = h("div.page", h("header", h("h1", "Label"), h("p", about)));
  fill(root, page);
  if (!canWrite()) {
    page.append(h("p.note", "This server is read-only, so labels cannot be changed here."), predictions);
    attempt(async () => predict((await get("labels", {}, lifetime)).labels))();
    return;
  }
  page.append(h("div.split.labelling", reading, controls, predictions));
  addEventListener("keydown", onKey, { signal: lifetime });
  step(() => show())();
}
