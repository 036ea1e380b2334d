// The sources that the documents came from, each of which can be replaced or removed.

import { remove } from "../api.js";
import { canWrite } from "../collection.js";
import { h, icon, iconButton } from "../dom.js";
import { attempt, toast } from "../feedback.js";
import { counted, quoted } from "../format.js";
import { ask } from "../question.js";
import { filePicker } from "./picker.js";
import { upload } from "./sending.js";

const SHOWN_AT_FIRST = 10;

export function sourceList(sources) {
  const rows = sources.map(sourceRow);
  const rest = rows.splice(SHOWN_AT_FIRST);
  const more = rest.length > 0 && h("details", h("summary", `${rest.length} more`), h("ul.sources", rest));
  return [h("ul.sources", rows), more];
}

function sourceRow(source) {
  const { name, path, documents } = source;
  return h(
    "li.line",
    h("span", { title: path }, h("b", { dir: "auto" }, name), " ", h("small", counted(documents, "document"))),
    canWrite() && [
      h("button.button.quiet", { ariaLabel: `Replace ${name}`, "data-key": name, onclick: attempt(() => replace(source)) }, icon("upload"), "Replace"),
      iconButton("bin", `Remove ${name}`, attempt(() => discard(source))),
    ],
  );
}

async function replace({ name, documents }) {
  const effect = h("p", `Its ${counted(documents, "document")} give way to those of the file or folder that you choose.`);
  const kind = await ask(`Replace ${quoted(name)}?`, effect, { file: "Choose a file", folder: "Choose a folder" });
  const properties = { multiple: false, webkitdirectory: kind === "folder" };
  if (kind) filePicker("label", null, (files) => upload(files, name), properties).control.click();
}

async function discard({ name, documents }) {
  const effect = h("p", `Its ${counted(documents, "document")} and their labels leave the index. Your own files are not touched.`);
  if (!(await ask(`Remove ${quoted(name)}?`, effect, { remove: "Remove" }, { dangerous: true }))) return;
  const { deleted } = await remove("documents", { source: name });
  toast(`Removed ${quoted(name)}, with ${counted(deleted, "document")}.`);
}
