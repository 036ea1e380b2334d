// The index: its state and sources, adding files, its language, and learning again.

import { get, latestOnly, post } from "../api.js";
import { canWrite, info } from "../collection.js";
import { fill, h, icon, redraw, redrawFor } from "../dom.js";
import { attempt, shareBar, showProblem } from "../feedback.js";
import { capitalised, listed, number, size } from "../format.js";
import { ask } from "../question.js";
import { dropZone } from "../uploads/picker.js";
import { sourceList } from "../uploads/sources.js";

export function indexView(root, lifetime) {
  const [figures, model, storage, fields] = [h("dl.figures"), h("div"), h("div"), h("div")];
  const [sources, problems] = [h("div"), h("div")];
  const card = (heading, ...content) => h("section.card", { ariaLabel: heading }, h("h2", heading), content);
  const api = h("a", { href: "openapi.json" }, "JSON API");
  const header = h("header", h("h1", "Index"), h("p", "What this collection holds. Programs reach it through the ", api, "."));
  const main = h("div.stack", canWrite() && card("Add documents", dropZone()), card("Sources", problems, sources), card("Fields", fields));
  fill(root, h("div.page", header, figures, h("div.split", main, h("div.stack", card("Model", model), card("On disk", storage)))));
  const nextSignal = latestOnly(lifetime);

  async function drawSources(signal) {
    redrawFor((await get("sources", {}, signal)).sources, sources, sourceList);
    fill(problems);
  }

  return () => {
    fill(figures, pairs(headline()));
    redraw(model, h("dl.facts", pairs(modelFacts())), canWrite() && modelActions());
    fill(storage, storageChart());
    fill(fields, fieldList());
    drawSources(nextSignal()).catch((error) => showProblem(problems, error));
  };
}

const pairs = (rows) => rows.map(([name, value]) => h("div", h("dt", name), h("dd", value)));

const totalBytes = () => Object.values(info.bytes).reduce((a, b) => a + b, 0);

const languages = () => info.language?.split(",") ?? [];

const headline = () => [
  ["Documents", number(info.documents)],
  ["Passages", number(info.passages)],
  ["Words learned", number(info.vocabulary)],
  ["Size on disk", size(totalBytes())],
];

const modelFacts = () => [
  ["Model", info.model ?? "none yet"],
  ["Language", listed(languages().map(capitalised)) || "unknown"],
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
  const types = Object.entries(info.fields);
  if (!types.length) return h("p.note", "These documents have no fields to filter on.");
  return h("div.chips", types.map(([name, type]) => h("span.chip", h("b", name), type)));
}

/** Both start a job of the server, whose progress shows at the top of every view. */
function modelActions() {
  const button = (key, start, ...content) => {
    const onclick = attempt(async () => (await start()) && scrollTo(0, 0));
    return h("button.button", { "data-key": key, onclick }, content);
  };
  const about = "New documents are found at once. Learning again teaches the model their words, and search goes on meanwhile.";
  const learn = button("learn", () => post("learn"), icon("spark"), info.model ? "Learn again" : "Learn");
  return h("div.learner", h("p.note", about), h("div.row.wrap", learn, button("language", changeLanguage, "Change the language")));
}

async function changeLanguage() {
  const boxes = info.server.languages.map((value) => h("input", { type: "checkbox", value, checked: languages().includes(value) }));
  const body = [
    h("p", "Tick each language that the documents are in. They are then analysed and learned from again."),
    h("div.languages", boxes.map((box) => h("label.check", box, capitalised(box.value)))),
  ];
  if (!(await ask("Change the language", body, { change: "Change" }))) return null;
  const chosen = boxes.filter((box) => box.checked).map((box) => box.value);
  if (!chosen.length) throw new Error("no language was ticked, so nothing has changed");
  return post("language", { language: chosen.join(",") });
}
