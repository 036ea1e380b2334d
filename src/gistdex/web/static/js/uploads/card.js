// One upload: its progress, its questions, and the report of what became of each file.

import { post, remove } from "../api.js";
import { canWrite } from "../collection.js";
import { fill, h, icon, iconButton, redrawFor } from "../dom.js";
import { attempt, problem, progressBar } from "../feedback.js";
import { counted, inPageWords, number, size } from "../format.js";
import { filePicker } from "./picker.js";
import { question, retryForm } from "./questions.js";
import { largestFile, send, transfers } from "./sending.js";

const SHOWN_AT_FIRST = 5;
const MOST_LISTED = 1000;

/** `update` takes the upload as the server describes it, or nothing if only the sending has moved on. */
export function uploadCard() {
  const [header, progress, arrival, asking, report] = [h("header"), h("div"), h("div.stack"), h("div"), h("div.stack")];
  const element = h("section.card.stack.upload", { ariaLabel: "Upload" }, header, progress, arrival, asking, report);
  let upload;

  const isOpen = () => !upload.items.length || upload.items.some(({ state }) => state === "asking");
  const answer = (choices) => post("uploads/store", { choices }, { id: upload.id });
  const dismiss = attempt(async () => {
    transfers.get(upload.id)?.stop?.abort();
    await remove("uploads", { id: upload.id });
    transfers.delete(upload.id);
  });

  function update(latest = upload) {
    upload = latest;
    const { id, items, missing } = upload;
    const transfer = transfers.get(id);
    const isSending = Boolean(transfer?.stop) && !items.length;
    const inState = (state) => items.filter((item) => item.state === state);
    redrawFor([headline(upload, isSending), isOpen(), inState("waiting").length > 0], header, ([text, canCancel, isStoring]) => [
      h("h2", { role: "status" }, text),
      canWrite() && !isStoring && (canCancel ? h("button.button.quiet", { onclick: dismiss }, "Cancel") : iconButton("close", "Dismiss", dismiss)),
    ]);
    fill(progress, isSending && progressBar("Sending", transfer));
    redrawFor(!isSending && [missing, items.length > 0, transfer?.error?.message], arrival, (shown) => shown && lateFiles(upload, transfer, answer));
    const [next, ...later] = inState("asking");
    redrawFor([next, later.length], asking, () => next && question(next, later, answer));
    redrawFor([inState("failed"), inState("stored")], report, ([failed, stored]) => outcome(failed, stored, answer));
  }

  return { element, update, isOpen };
}

function headline({ files, missing, items }, isSending) {
  if (isSending) return `Sending ${counted(files, "file")}`;
  if (!items.length) return `${number(files - missing.length)} of ${counted(files, "file")} arrived`;
  if (items.some(({ state }) => state === "waiting")) return `Reading ${items.length > 1 ? counted(files, "file") : items[0].name}`;
  const stored = items.filter(({ state }) => state === "stored");
  const asking = items.filter(({ state }) => state === "asking").length;
  if (!stored.length) return asking ? "Nothing is stored yet" : "Nothing was added";
  const total = (key) => stored.reduce((sum, { changes }) => sum + changes[key], 0);
  const others = Object.entries({ replaced: "replaced", moved: "renamed", unchanged: "unchanged", pruned: "removed" });
  const counts = others.filter(([key]) => total(key)).map(([key, word]) => `${number(total(key))} ${word}`);
  if (asking) counts.push(`${counted(asking, "question")} left`);
  return [`${counted(total("added"), "document")} added`, ...counts].join(", ") + (items.length > 1 ? "" : `, from ${items[0].name}`);
}

/** The browser forgets its files on a reload, so the user has to choose those again. */
function lateFiles({ id, files, missing, items }, transfer, answer) {
  const tooLarge = transfer?.tooLarge ?? [];
  const reason = (name) => (tooLarge.includes(name) ? `over the server’s limit of ${size(largestFile())}: split it, or compress it` : "did not arrive");
  const list = fileList(missing.map((name) => [name, reason(name)]));
  if (items.length) return list;
  const resume = (chosen) => send(id, chosen);
  const inFolder = missing.some((name) => name.includes("/"));
  const again = transfer?.left.length
    ? h("button.button.primary", { onclick: () => resume(transfer.left) }, "Send the rest")
    : missing.length > tooLarge.length &&
      filePicker("label.button.primary", inFolder ? "Choose the folder again" : "Choose them again", resume, { webkitdirectory: inFolder });
  const rest = missing.length < files && h("button.button", { onclick: attempt(() => answer({})) }, missing.length ? "Add those that arrived" : "Add them");
  return [transfer?.error && problem(transfer.error), list, h("div.row.wrap", again, rest)];
}

function outcome(failed, stored, answer) {
  const problemsOf = ({ changes }) => [...(changes?.passed_over ?? []).map(({ name, reason }) => [name, reason]), ...(changes?.problems ?? []).map((message) => ["", message])];
  const reasonsOf = (item) => (item.error ? [["", item.error]] : problemsOf(item).length ? problemsOf(item) : [[item.name, "it has no text"]]);
  const notices = [...new Set(stored.flatMap(({ changes }) => changes.notices))].map(inPageWords);
  return [
    fileList([...failed.flatMap(reasonsOf), ...stored.flatMap(problemsOf)]),
    failed.slice(0, SHOWN_AT_FIRST).map((item) => retryForm(item, answer)),
    notices.length > 0 && h("details.notices", h("summary", "How it was read"), h("ul", notices.slice(0, MOST_LISTED).map((notice) => h("li", notice)))),
  ];
}

/** Files that were left out, as `[name, reason]`. A reason may name its file itself. */
function fileList(pairs) {
  const rows = pairs.slice(0, MOST_LISTED).map(([name, reason]) => h("li", icon("alert"), h("span", name && [h("b", name), ": "], inPageWords(reason))));
  const rest = rows.splice(SHOWN_AT_FIRST);
  const more = rest.length > 0 && h("details", h("summary", `${number(pairs.length - SHOWN_AT_FIRST)} more`), h("ul", rest));
  return rows.length > 0 && h("div.left-out", { role: "alert" }, h("ul", rows), more);
}
