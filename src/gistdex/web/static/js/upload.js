// Adding files: a place to drop them, the options for reading them, and a report.

import { post } from "./api.js";
import { info, refreshInfo } from "./collection.js";
import { fill, h, icon } from "./dom.js";
import { attempt, problem, whileWorking } from "./feedback.js";
import { counted, number, size } from "./format.js";

const FILES_IN_A_REQUEST = 500;
const ROOM_FOR_HEADERS = 0.95;
const OPTIONS = [
  ["text", "Text column", "--text"],
  ["title", "Title column", "--title"],
  ["id", "Id column", "--id"],
  ["label", "Label column", "--label"],
  ["language", "Language", "--language"],
  ["encoding", "Encoding", "--encoding"],
];

export function uploader(onAdded) {
  const report = h("div.report", { ariaLive: "polite" });
  const inputs = OPTIONS.map(([name, text, flag]) =>
    h("label.field", h("span", text, " ", h("code", flag)), h("input", { name, placeholder: "automatic" })),
  );
  const options = h("details.options", h("summary", "Columns, language and encoding"), h("div.grid", inputs));

  async function send(files) {
    if (!files.length || zone.inert) return;
    const batches = inBatches(files);
    const total = { added: 0, replaced: 0, unchanged: 0, problems: [], notices: [] };
    zone.inert = true;
    try {
      for (const batch of batches) {
        const form = new FormData();
        for (const { file, name } of batch) form.append("files", file, name);
        for (const { name, value } of options.querySelectorAll("input")) if (value) form.append(name, value);
        form.append("learn", batch === batches.at(-1));
        const answer = await whileWorking("upload", report, "Uploading", post("files", form));
        for (const key in total) total[key] = total[key].concat?.(answer[key]) ?? total[key] + answer[key];
      }
    } catch (error) {
      total.problems.push(error.message);
    }
    zone.inert = false;
    const again = h("button.button", { onclick: attempt(() => send(files)) }, "Try these files again");
    options.open ||= total.problems.some((message) => message.includes(" --"));
    fill(report, outcome(total), total.problems.length > 0 && again);
    await refreshInfo();
    onAdded();
  }

  const picker = (text, more) => {
    const onchange = attempt(async () => {
      const files = [...input.files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));
      input.value = "";
      await send(files.filter(({ name }) => !more || !name.includes("/.")));
    });
    const input = h("input.unseen", { type: "file", multiple: true, onchange, ...more });
    return h(more ? "label.button" : "label.button.primary", input, text);
  };
  const zone = h(
    "div.drop",
    {
      ondragover: (event) => (event.preventDefault(), zone.classList.add("over")),
      ondragleave: () => zone.classList.remove("over"),
      ondrop: attempt(async (event) => {
        event.preventDefault();
        zone.classList.remove("over");
        await send(await dropped(event.dataTransfer));
      }),
    },
    h("span.badge", icon("upload")),
    h("b", "Drop files or folders here"),
    h("p", "PDF, Word, text, Markdown, HTML, mail, CSV, Excel, JSON or Parquet"),
    h("div.row", picker("Choose files"), picker("Choose a folder", { webkitdirectory: true })),
  );
  return h("div.uploader", zone, report, options);
}

function outcome({ added, replaced, unchanged, problems, notices }) {
  const counts = [
    `${counted(added, "document")} added`,
    replaced && `${number(replaced)} replaced`,
    unchanged && `${number(unchanged)} unchanged`,
  ];
  const failed = problems.length > 0 && !(added + replaced + unchanged);
  return [
    !failed && h("p", h("b", counts.filter(Boolean).join(", "))),
    problems.map((message) => problem({ message })),
    notices.length > 0 && h("ul.notices", notices.map((notice) => h("li", notice))),
  ];
}

/** The server would cut off a request that is too large, so the page says so first. */
function inBatches(files) {
  const limit = info.server.largest_request * ROOM_FOR_HEADERS;
  const batches = [];
  let bytes = Infinity;
  for (const item of files) {
    if (item.file.size > limit) {
      throw new Error(`${item.name} is over the limit of ${size(limit)}: add it with gistdex index`);
    }
    if ((bytes += item.file.size) > limit || batches.at(-1).length === FILES_IN_A_REQUEST) {
      batches.push([]);
      bytes = item.file.size;
    }
    batches.at(-1).push(item);
  }
  return batches;
}

async function dropped({ items, files }) {
  const entries = [...items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
  if (!entries.length) return [...files].map((file) => ({ file, name: file.name }));
  return (await Promise.all(entries.map(filesUnder))).flat();
}

async function filesUnder(entry) {
  if (entry.name.startsWith(".")) return [];
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), name: entry.fullPath }];
  const [reader, found] = [entry.createReader(), []];
  for (let part; (part = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(...(await Promise.all(part.map(filesUnder))));
  }
  return found.flat();
}
