// What an upload asks before it stores a file. `answer` takes the choices by the files' names.

import { field, fill, h, select } from "../dom.js";
import { attempt } from "../feedback.js";
import { counted, listed, quoted } from "../format.js";

const ENCODINGS = {
  "windows-1252": "Western European",
  "windows-1250": "Central European",
  "windows-1251": "Cyrillic",
  "windows-1253": "Greek",
  "windows-1254": "Turkish",
  "windows-1255": "Hebrew",
  "windows-1256": "Arabic",
  "windows-874": "Thai",
  gb18030: "Chinese, simplified",
  big5: "Chinese, traditional",
  shift_jis: "Japanese",
  "euc-kr": "Korean",
  "utf-16le": "Unicode, 16 bits",
};

const needsColumns = ({ tables, choice }) => tables.length > 0 && !choice.text.length && !choice.whole;

/** Items of one kind raise the same question, so one answer can serve for all of them. */
const kindOf = (item) => JSON.stringify([needsColumns(item) && item.tables[0].columns, item.existing > 0, Object.keys(item.overwritten).length > 0]);

/** The form for one item. `later` are those that wait their turn. */
export function question(item, later, answer) {
  const columns = needsColumns(item) ? columnChoice(item.tables) : null;
  const { warning, answers } = conflictOf(item);
  const others = columns && item.is_mixed ? { "Keep each table whole": { whole: true }, "Skip it all": { skip: true } } : { "Skip this file": { skip: true } };
  const alike = later.filter((other) => kindOf(other) === kindOf(item));
  const forAll = h("input", { type: "checkbox" });
  const problems = h("div");
  const onsubmit = attempt(async ({ submitter }) => {
    const given = Object.hasOwn(others, submitter.value) ? others[submitter.value] : { ...columns?.choice(), ...answers[submitter.value] };
    const items = [item, ...(forAll.checked ? alike : [])];
    await answer(Object.fromEntries(items.map(({ name, choice }) => [name, { ...choice, ...given }])));
  }, problems);
  const buttons = Object.keys(answers).map((text, place) => h(place ? "button.button" : "button.button.primary", { value: text }, text));
  return h(
    "form.stack",
    { onsubmit, ariaLabel: `Question about ${item.name}` },
    columns && [h("p", "Which columns of ", h("b", item.is_mixed ? listed(item.tables.map(({ name }) => name)) : item.name), " should be searched? The others become fields to filter on."), columns.elements],
    columns && item.choice.encoding && encodingChoice(item, answer),
    warning && h("p.warning", warning),
    alike.length > 0 && h("label.check", forAll, `Do the same for ${counted(alike.length, "more file")}`),
    problems,
    h("div.row.wrap", buttons, Object.keys(others).map((text) => h("button.button.quiet", { value: text }, text))),
  );
}

/** What the item would overwrite, and the choices by the texts of their buttons. */
function conflictOf({ name, source, choice, existing, overwritten }) {
  const others = Object.entries(overwritten).map(([other, count]) => `${counted(count, "document")} of ${quoted(other)}`);
  if (others.length) {
    return {
      warning: `${quoted(name)} has the same ids as ${listed(others)}. Overwriting replaces those documents, and the labels that you gave them stay on the new ones.`,
      answers: { "Keep both": { if_ids_taken: "keep_both" }, Overwrite: { if_ids_taken: "overwrite" } },
    };
  }
  if (existing && choice.if_name_taken === "ask") {
    return {
      warning: `There is a ${quoted(source)} already, with ${counted(existing, "document")}. Replacing removes those that the new one lacks. Labels stay where an id is the same.`,
      answers: { "Keep both": { if_name_taken: "keep_both" }, "Replace it": { if_name_taken: "replace" } },
    };
  }
  return { answers: { [existing ? "Replace it" : "Add these rows"]: {} } };
}

function columnChoice(tables) {
  const [guess] = tables;
  const columns = [...new Set(tables.flatMap((table) => table.columns))];
  const one = (none, chosen) => select([["", none], ...columns.map((name) => [name, name])], chosen ?? "", { onchange: drawTables });
  const [title, id, label] = [one("None", guess.title), one("None: make ids up", guess.id), one("Automatic", guess.label)];
  const boxes = columns.map((value) => h("input", { type: "checkbox", value, checked: guess.text.includes(value), onchange: drawTables }));
  const text = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const preview = h("div.preview", { tabIndex: 0, role: "group", ariaLabel: "The first rows" });

  function drawTables() {
    const roles = (name) => Object.entries({ text: text(), title: [title.value], id: [id.value], label: [label.value] }).filter(([, own]) => own.includes(name));
    const heading = (name) => h("th", { scope: "col" }, name, roles(name).map(([role]) => h("span.chip.chosen", role)));
    const row = (cells) => h("tr", cells.map((cell) => h("td", { dir: "auto" }, cell)));
    fill(preview, tables.map((table) => h("table", tables.length > 1 && h("caption", table.name), h("thead", h("tr", table.columns.map(heading))), h("tbody", table.rows.map(row)))));
  }

  function choice() {
    if (!text().length) throw new Error("tick at least one column that holds the text");
    return { text: text(), title: title.value, id: id.value, label: label.value || null };
  }

  drawTables();
  const texts = h("fieldset.field", h("legend", "Text"), h("div.row.wrap", boxes.map((box) => h("label.check", box, box.value))));
  return { choice, elements: [preview, texts, h("div.grid", field("Title", title), field("Id", id), field("Labels", label))] };
}

/** Another try for a file that failed, where something that the user can choose may be the cause. */
export function retryForm(item, answer) {
  const reasons = [item.error, item.changes?.problems, item.changes?.passed_over.map(({ reason }) => reason)].flat().join(" ");
  const again = attempt(() => answer({ [item.name]: { ...item.choice, text: [] } }));
  if (/encoding/i.test(reasons)) return encodingChoice(item, answer);
  return (item.error || item.tables.length > 0) && h("button.button.start", { onclick: again }, item.tables.length ? `Choose other columns of ${item.name}` : `Try ${item.name} again`);
}

function encodingChoice({ name, choice }, answer) {
  const options = Object.entries(ENCODINGS).map(([encoding, script]) => [encoding, `${script} (${encoding})`]);
  const chosen = select([["", "Unicode (utf-8)"], ...options], choice.encoding ?? "");
  const onclick = attempt(() => answer({ [name]: { ...choice, text: [], encoding: chosen.value || null } }));
  return h("div.row.wrap.end", field(`Encoding of ${name}`, chosen), h("button.button", { type: "button", onclick }, "Read it again"));
}
