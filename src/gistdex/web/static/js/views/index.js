// The index: its state, adding files, and learning again.

import { get, post } from "../api.js";
import { canWrite, info, refreshInfo } from "../collection.js";
import { fill, h, icon } from "../dom.js";
import { attempt, follow, shareBar } from "../feedback.js";
import { capitalised, number, size } from "../format.js";
import { uploader } from "../upload.js";

export function indexView(root, lifetime) {
  const [figures, model, storage, fields] = [h("dl.figures"), h("dl.facts"), h("div"), h("div")];
  const draw = () => {
    fill(figures, pairs(headline()));
    fill(model, pairs(modelFacts()));
    fill(storage, storageChart());
    fill(fields, fieldList());
  };
  const card = (heading, ...content) => h("section.card", h("h2", heading), content);
  const api = h("a", { href: "openapi.json" }, "JSON API");
  fill(
    root,
    h(
      "div.page",
      h("header", h("h1", "Index"), h("p", "What this collection holds. Programs reach it through the ", api, ".")),
      figures,
      h(
        "div.split",
        h("div.stack", canWrite() && card("Add documents", uploader(draw)), card("Fields", fields)),
        h("div.stack", card("Model", model, canWrite() && learner(draw, lifetime)), card("On disk", storage)),
      ),
    ),
  );
  draw();
  attempt(() => refreshInfo().then(draw))();
}

const pairs = (rows) => rows.map(([name, value]) => h("div", h("dt", name), h("dd", value)));

const totalBytes = () => Object.values(info.bytes).reduce((a, b) => a + b, 0);

const headline = () => [
  ["Documents", number(info.documents)],
  ["Passages", number(info.passages)],
  ["Words learned", number(info.vocabulary)],
  ["Size on disk", size(totalBytes())],
];

const modelFacts = () => [
  ["Model", info.model ?? "none yet"],
  ["Language", capitalised(info.language ?? "unknown")],
  ["Code per passage", info.model ? `${info.code_bytes} bytes` : "none"],
  ...(info.shards ? [["Shards", number(info.shards)]] : []),
  ...Object.entries(info.settings).map(([name, value]) => [name, String(value)]),
];

function storageChart() {
  const parts = Object.entries(info.bytes).filter(([, bytes]) => bytes > 0);
  const rows = parts.map(([name, bytes]) => [capitalised(name), [shareBar(bytes / totalBytes()), size(bytes)]]);
  return h("dl.facts.bars", pairs(rows));
}

function fieldList() {
  const types = Object.entries(info.types);
  if (!types.length) return h("p.note", "These documents have no fields to filter on.");
  return h("div.chips", types.map(([name, type]) => h("span.chip", h("b", name), type)));
}

function learner(onLearned, lifetime) {
  const state = h("div", { ariaLive: "polite" });
  const watch = async () => {
    button.disabled = true;
    try {
      const job = await follow("learn", state, "Preparing", lifetime, { toItsEnd: true });
      if (job?.error) throw new Error(job.error);
      await refreshInfo();
      fill(state, h("p.done", "Learned. Search now uses the new model."));
      onLearned();
    } finally {
      button.disabled = false;
    }
  };
  const onclick = attempt(() => post("learn").then(watch), state);
  const button = h("button.button", { onclick }, icon("spark"), info.model ? "Learn again" : "Learn");
  attempt(async () => (await get("jobs", {}, lifetime)).learn?.running && watch(), state)();
  const about = "New documents are found at once. Learning again teaches the model their words, and search goes on meanwhile.";
  return h("div.learner", h("p.note", about), button, state);
}
