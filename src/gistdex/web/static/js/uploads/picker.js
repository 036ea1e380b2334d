// Choosing files, or dropping them. Each is given as `{ file, name }`, with its folders in the name.

import { h, icon } from "../dom.js";
import { attempt } from "../feedback.js";
import { upload } from "./sending.js";

const isHidden = (name) => name.split("/").some((part) => part.startsWith(".") && part !== ".gitignore");

/** A button that opens the browser's chooser. `properties` go to its input. */
export function filePicker(selector, content, onFiles, properties = {}) {
  const onchange = () => {
    const files = [...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));
    input.value = "";
    attempt(() => onFiles(input.webkitdirectory ? files.filter(({ name }) => !isHidden(name.replace(/^[^/]*\//, ""))) : files))();
  };
  const input = h("input.unseen", { type: "file", multiple: true, onchange, ...properties });
  return h(selector, input, content);
}

export function dropZone() {
  const zone = h(
    "div.drop",
    {
      ondragover: () => zone.classList.add("over"),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: ({ dataTransfer }) => {
        zone.classList.remove("over");
        attempt(async () => upload(await dropped(dataTransfer)))();
      },
    },
    h("span.badge", icon("upload")),
    h("b", "Drop files or folders here"),
    h("p", "PDF, office files, Markdown, HTML, code, mail, zip archives, or tables such as CSV and Excel"),
    h(
      "div.row.wrap",
      filePicker("label.button.primary", "Choose files", upload),
      filePicker("label.button", "Choose a folder", upload, { webkitdirectory: true }),
    ),
  );
  return zone;
}

async function dropped({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return [...files].map((file) => ({ file, name: file.name }));
  return (await Promise.all(entries.map(filesUnder))).flat();
}

async function filesUnder(entry) {
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), name: entry.fullPath.slice(1) }];
  const [reader, found] = [entry.createReader(), []];
  for (let part; (part = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(...(await Promise.all(part.filter(({ name }) => !isHidden(name)).map(filesUnder))));
  }
  return found.flat();
}
