// The document most worth labelling, one key press for its label, and the next.

import { get, getDocument, latestOnly } from "../api.js";
import { fill, h, icon, isShortcut, redraw } from "../dom.js";
import { attempt, blank, showProblem, toast, whileWorking } from "../feedback.js";
import { percent, quoted } from "../format.js";
import { documentHeading } from "../reader/document.js";
import { DocumentText } from "../reader/text.js";
import { changeList, createLabel, recentChanges, relabel, undo } from "./changes.js";
import { canPredict, getLabels } from "./table.js";

const NUMBERED = 9;
const MOST_SKIPPED = 50; // They travel in the URL of a request.
const CHANGES_SHOWN = 5;
const skipped = [];

/** Gives a `reading` card and its `controls`. `update` takes what `getLabels` gives. */
export function labellingLoop(lifetime) {
  const reading = h("article.card.reading", { ariaLabel: "Document to label", tabIndex: 0 });
  const [choices, problems, changes] = [h("div.choices"), h("div"), h("div.recent")];
  const input = h("input", { ariaLabel: "New label", placeholder: "New label", autocomplete: "off", dir: "auto" });
  const [picked, nextPrediction] = [new Set(), latestOnly(lifetime)];
  const skips = []; // When this view's skips were made, so that undo can take them in their turn.
  let [labels, current, isBusy] = [[], null, false];

  /** One step at a time, so that a key pressed early cannot label a document not yet seen. */
  async function step(action) {
    if (isBusy) return;
    isBusy = reading.ariaBusy = true;
    await attempt(action, problems)();
    isBusy = reading.ariaBusy = false;
  }

  async function suggestion() {
    const asking = get("suggestions", { n: 1, skip: skipped.slice(-MOST_SKIPPED) }, lifetime);
    return (await (current ? asking : whileWorking("suggest", reading, "Reading the collection", asking))).suggestions[0];
  }

  /** Shows the document of this id if it still needs a label, or else the next one. */
  async function show(id) {
    const next = id ? { id, labels: [], scores: {} } : await suggestion();
    const found = next && (await getDocument(next.id, lifetime));
    if (next && (!found || (id && found.labels.length))) return show();
    current = next && { ...next, title: next.title ?? found.title };
    picked.clear();
    const finished = blank("tag", "Nothing is left to label", h("p", "Every document has a label, or was skipped."));
    fill(reading, found ? [documentHeading(found), new DocumentText(found).element] : finished).scrollTo(0, 0);
    if (id) getLabels(lifetime).then(update).catch((error) => showProblem(problems, error)); // Keys need not wait for it.
    return drawChoices();
  }

  /** Any change to the labels can change what is predicted for the document that is shown. */
  async function predictAgain() {
    const [{ id }, signal] = [current, nextPrediction()];
    const [fresh] = canPredict(labels) ? (await get("predictions", { id }, signal)).predictions : [{ id, labels: [], scores: {} }];
    if (current?.id === id) current = { ...current, ...fresh };
    drawChoices();
  }

  const give = (names) =>
    step(async () => {
      if (!current || !names.length) return;
      await relabel(current.id, current.title, names);
      await show();
    });
  const skip = () =>
    step(async () => {
      if (!current) return;
      skipped.push(current.id);
      skips.push(Date.now());
      drawChanges();
      await show();
    });
  const takeBack = () =>
    step(async () => {
      const [latest] = recentChanges();
      if (skips.at(-1) > (latest?.time ?? 0)) {
        skips.pop();
        drawChanges();
        await show(skipped.pop());
      } else if (latest) {
        const ids = await undo(latest);
        await show(ids.length === 1 && ids[0]);
      }
    });
  const choose = (name, isOneOfSeveral) => {
    if (!isOneOfSeveral) return give([...new Set([...picked, name])]);
    if (!picked.delete(name)) picked.add(name);
    return drawChoices();
  };

  function drawChoices() {
    const buttons = labels.map(({ name, key }) => {
      const chance = current && Object.hasOwn(current.scores, name) ? current.scores[name] : null;
      const properties = { "data-key": name, ariaPressed: picked.has(name) || null, disabled: !current, onclick: (event) => choose(name, event.shiftKey) };
      const hint = h("kbd", { ariaHidden: true }, key <= NUMBERED && String(key));
      const button = h("button.choice", properties, hint, h("span", { dir: "auto" }, name), chance !== null && h("small", percent(chance)));
      button.style.setProperty("--share", percent(chance ?? 0));
      button.classList.toggle("likely", Boolean(current?.labels.includes(name)));
      return button;
    });
    redraw(choices, buttons.length ? buttons : h("p.note", "Add your labels below. Then pick the one that fits each document."));
  }

  function drawChanges() {
    undoButton.disabled = !skips.length && !recentChanges().length;
    redraw(changes, changeList(CHANGES_SHOWN));
  }

  function onKey(event) {
    if (event.key === "Escape" && event.target === input) return reading.focus();
    if (!isShortcut(event) || event.repeat) return;
    const digit = Number(event.code.match(/^(?:Digit|Numpad)([1-9])$/)?.[1]);
    const label = labels.find(({ key }) => key === digit);
    const actions = { s: skip, u: takeBack, n: () => input.focus(), enter: !event.target.closest("a, button, summary") && accept };
    const action = label ? () => choose(label.name, event.shiftKey) : actions[event.key.toLowerCase()];
    if (!action) return;
    event.preventDefault();
    action();
  }

  function accept() {
    const names = (picked.size ? [...picked] : (current?.labels ?? [])).filter((name) => labels.some((label) => label.name === name));
    if (names.length) give(names);
    else if (current) toast("There is no prediction for this document, so pick its label.");
  }

  /** A button that kept the focus would take the next Enter, which is meant for the prediction. */
  function leaveButton() {
    if (document.activeElement.matches("button:not(dialog *)")) reading.focus({ preventScroll: true });
  }

  // Names are queued, so that none is lost when they are typed faster than the server answers.
  let creating = Promise.resolve();
  function onsubmit(event) {
    event.preventDefault();
    const name = input.value.trim();
    input.value = "";
    if (!name) return reading.focus();
    const create = async () => {
      const { label, created } = await createLabel(name);
      if (!Object.hasOwn(created, label)) toast(`There is a label ${quoted(label)} already.`);
    };
    return (creating = creating.then(create).catch((error) => showProblem(problems, error)));
  }

  /** Moves on if someone else has labelled or deleted the document that is shown. */
  async function update(latest) {
    labels = latest;
    nextPrediction(); // One that was asked for with the earlier labels may now be refused.
    drawChoices();
    const id = current?.id;
    const found = id && (await getDocument(id, lifetime));
    if (id !== current?.id) return;
    await (!found || found.labels.length ? step(() => show()) : predictAgain());
  }

  const keyed = (key, ...content) => [content, h("kbd", { ariaHidden: true }, key)];
  const undoButton = h("button.button", { onclick: takeBack }, keyed("U", icon("undo"), "Undo"));
  const controls = h(
    "section.card.stack.controls",
    { onclick: leaveButton },
    h("h2", "Which label fits?"),
    choices,
    h("form.row", { onsubmit }, input, h("button.button", keyed("N", "Add"))),
    h("div.row", h("button.button", { onclick: skip }, keyed("S", "Skip")), undoButton),
    h("p.note.keys", h("kbd", "Enter"), " takes the prediction. ", h("kbd", "Shift"), " picks several. ", h("kbd", "Esc"), " leaves the box."),
    problems,
    changes,
  );
  addEventListener("keydown", onKey, { signal: lifetime });
  for (const listener of [leaveButton, drawChanges]) addEventListener("labelchange", listener, { signal: lifetime });
  drawChanges();
  return { reading, controls, update };
}
