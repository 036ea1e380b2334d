// The labels: how many documents have each, how many are predicted to, and renaming and removing.

import { coalesced, download, get } from "../api.js";
import { canWrite } from "../collection.js";
import { field, fill, h, icon, iconButton, redraw } from "../dom.js";
import { attempt, shareBar, showProblem } from "../feedback.js";
import { counted, number, percent, quoted } from "../format.js";
import { ask } from "../question.js";
import { changed } from "../router.js";
import { renameLabel } from "./changes.js";

/** Each label's `name`, number `key` and `count` of documents, in the order of their keys. */
export async function getLabels(signal) {
  const { labels, keys } = await get("labels", {}, signal);
  const all = Object.entries(keys).map(([name, key]) => ({ name, key, count: Object.hasOwn(labels, name) ? labels[name] : 0 }));
  return all.sort((a, b) => a.key - b.key);
}

export const canPredict = (labels) => labels.filter(({ count }) => count).length > 1;

/** `update` takes what `getLabels` gives. */
export function labelTable(lifetime) {
  const onclick = attempt(() => download("predictions.csv", "predictions.csv"));
  const save = h("button.button", { onclick, hidden: true }, icon("download"), "Download CSV");
  const [quality, rows] = [h("div"), h("tbody")];
  const names = ["Label", "Labelled", "Predicted"].map((name) => h("th", { scope: "col" }, name));
  const table = h("table.labels", { hidden: true }, h("thead", h("tr", names, h("td.bar-cell"), h("td"))), rows);
  let [labels, predictions] = [[], null];
  const drawRows = () => redraw(rows, labels.map((label) => row(label, canPredict(labels) && predictions)));

  // Predicting for a large collection is slower than labelling, so it skips to the latest labels.
  const predict = coalesced(async () => {
    if (!canPredict(labels)) return;
    table.ariaBusy = true;
    const given = labels.reduce((sum, { count }) => sum + count, 0);
    try {
      const { estimate } = await get("estimate", {}, lifetime);
      if (!canPredict(labels)) return; // A label was removed meanwhile.
      fill(quality, estimateLine(estimate, counted(given, "label")));
      predictions = await get("predictions", { k: 0 }, lifetime);
      drawRows();
    } finally {
      table.ariaBusy = false;
    }
  });

  function update(latest) {
    labels = latest;
    table.hidden = !labels.length;
    save.hidden = !canPredict(labels);
    if (!canPredict(labels)) fill(quality, h("p.note", "Predictions begin once two different labels are in use."));
    drawRows();
    predict().catch((error) => canPredict(labels) && showProblem(quality, error));
  }

  return { update, element: h("section.card", h("header", h("h2", "Labels and predictions"), save), quality, table) };
}

function estimateLine(estimate, given) {
  if (!estimate) return h("p.note", `The predictions’ accuracy cannot be told from the ${given} so far. That takes some twenty, given one by one across the collection.`);
  const { value, margin, measure } = estimate;
  return h("p.estimate", h("b", percent(value)), `± ${percent(margin)} estimated ${measure}, from ${given}`);
}

function row(label, predictions) {
  const { name, count } = label;
  const guessed = predictions && Object.hasOwn(predictions.predicted, name) ? predictions.predicted[name] : 0;
  const link = h("a", { href: changed({ of: name, page: "" }), dir: "auto", "data-key": name, title: name }, name);
  const actions = canWrite() && [
    iconButton("pencil", `Rename ${name}`, attempt(() => rename(label))),
    iconButton("bin", `Remove ${name}`, attempt(() => discard(label))),
  ];
  return h(
    "tr",
    h("th", { scope: "row" }, link),
    h("td", number(count)),
    h("td", predictions && number(guessed)),
    h("td.bar-cell", predictions && shareBar(guessed / (predictions.total || 1))),
    h("td.actions-cell", actions),
  );
}

async function rename({ name, count }) {
  const input = h("input", { value: name, required: true, dir: "auto", onfocus: () => input.select() });
  const body = [field("New name", input), h("p.note", "The name of another label merges the two.")];
  if (!(await ask(`Rename ${quoted(name)}`, body, { rename: "Rename" }))) return;
  const typed = input.value.trim();
  if (!typed || typed === name) return;
  // The labels can have changed since the row was drawn.
  const others = (await getLabels()).filter((other) => other.name !== name);
  const taken = others.find((other) => other.name === typed) ?? others.find((other) => other.name.toLowerCase() === typed.toLowerCase());
  if (!taken) return renameLabel(name, typed, `Renamed ${quoted(name)} to ${quoted(typed)}`);
  const merging = `${quoted(name)} into ${quoted(taken.name)}`;
  const effect = h("p", `Its ${counted(count, "document")} will have that label instead.`);
  if (await ask(`Merge ${merging}?`, effect, { merge: "Merge" })) await renameLabel(name, taken.name, `Merged ${merging}`);
}

async function discard({ name, count }) {
  const effect = h("p", `It is taken off ${counted(count, "document")}. The documents stay.`);
  if (count && !(await ask(`Remove ${quoted(name)}?`, effect, { remove: "Remove" }, { dangerous: true }))) return;
  await renameLabel(name, null, `Removed the label ${quoted(name)}`);
}
