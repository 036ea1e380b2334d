// Label: giving labels, seeing what they predict, and putting them right.

import { latestOnly } from "../api.js";
import { canWrite } from "../collection.js";
import { fill, h } from "../dom.js";
import { showProblem } from "../feedback.js";
import { labelledList } from "../labels/list.js";
import { labellingLoop } from "../labels/loop.js";
import { getLabels, labelTable } from "../labels/table.js";

export function labelView(root, lifetime) {
  const [table, list, problems] = [labelTable(lifetime), labelledList(lifetime), h("div")];
  const loop = canWrite() ? labellingLoop(lifetime) : null;
  const about = loop
    ? "Label a few documents, and gistdex sorts the rest. It asks about those that teach it most."
    : "This server is read-only, so labels cannot be changed here. To label a plain folder, make an index of it with gistdex index, and serve that.";
  const overview = h("div.stack", problems, table.element, list.element);
  const content = loop ? h("div.split.labelling", loop.reading, loop.controls, overview) : overview;
  fill(root, h("div.page", h("header", h("h1", "Label"), h("p", about)), content));
  const nextSignal = latestOnly(lifetime);

  async function load(signal) {
    const labels = await getLabels(signal);
    fill(problems);
    table.update(labels);
    await loop?.update(labels);
  }

  return () => {
    load(nextSignal()).catch((error) => showProblem(problems, error));
    list.update();
  };
}
