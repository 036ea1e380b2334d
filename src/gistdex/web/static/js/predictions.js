// How well the labels so far predict the rest.

import { download, get } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { attempt, shareBar, showProblem } from "./feedback.js";
import { counted, number, percent } from "./format.js";

/** A card, and the function that updates it from the count of each label. */
export function predictionsCard(lifetime) {
  const onclick = attempt(async () => {
    save.disabled = true;
    await download("predictions.csv", {}, "predictions.csv").finally(() => (save.disabled = false));
  });
  const save = h("button.button", { onclick, hidden: true }, icon("download"), "Download CSV");
  const [quality, rows] = [h("div"), h("tbody")];
  const names = ["Label", "Labelled", "Predicted"].map((name) => h("th", { scope: "col" }, name));
  const table = h("table", { hidden: true }, h("thead", h("tr", names, h("td"))), rows);
  let latest;
  let counts = { predicted: {}, total: 0 };
  let counting = Promise.resolve();

  // Predicting for a large collection is slower than labelling, so labels since outdated are passed over.
  async function count(labels) {
    if (labels !== latest) return;
    counts = await get("predictions", { k: 0 }, lifetime);
    table.ariaBusy = labels !== latest;
    fill(rows, rowsOf(latest, counts));
  }

  async function update(labels) {
    latest = labels;
    table.hidden = save.hidden = Object.keys(labels).length < 2;
    if (table.hidden) return fill(quality, h("p.note", "They begin once two different labels are in use."));
    table.ariaBusy = true;
    fill(rows, rowsOf(labels, counts));
    const failed = (error) => labels === latest && showProblem(quality, error);
    try {
      const { estimate } = await get("estimate", {}, lifetime);
      if (labels === latest) fill(quality, estimateLine(estimate, labels));
      counting = counting.then(() => count(labels)).catch(failed);
    } catch (error) {
      failed(error);
    }
  }

  return [h("section.card", h("header", h("h2", "Predictions"), save), quality, table), update];
}

function estimateLine(estimate, labels) {
  const given = counted(Object.values(labels).reduce((a, b) => a + b, 0), "label");
  if (!estimate) return h("p.note", `${given} so far. A few more of each, and their accuracy can be estimated.`);
  const { value, margin, measure } = estimate;
  return h("p.estimate", h("b", percent(value)), `± ${percent(margin)} estimated ${measure}, from ${given}`);
}

function rowsOf(labels, { predicted, total }) {
  return Object.entries(labels).map(([label, count]) => {
    const guessed = Object.hasOwn(predicted, label) ? predicted[label] : 0;
    const cells = [number(count), total ? number(guessed) : "", shareBar(guessed / (total || 1))].map((cell) => h("td", cell));
    return h("tr", h("th", { scope: "row" }, label), cells);
  });
}
