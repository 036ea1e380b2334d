// What every view shows while the index is empty.

import { canWrite, info } from "../collection.js";
import { fill, h } from "../dom.js";
import { blank } from "../feedback.js";
import { uploader } from "../upload.js";

const STEPS = [
  ["Add your documents", "Whole files, or a table with a row for each."],
  ["gistdex learns from them", "It works out what your words mean, on this machine."],
  ["Search, map and label", "Find what you meant, and not only what you typed."],
];

export function welcomeView(root) {
  if (!canWrite()) {
    fill(root, blank("stack", "This index is empty", h("p", "The server is read-only, so add documents with ", h("code", "gistdex index"), ".")));
    return;
  }
  const onward = h("div.onward");
  const steps = STEPS.map(([name, about]) => h("li", h("b", name), h("span", about)));
  const onAdded = () => {
    if (!info.documents) return;
    fill(onward, h("button.button.primary", { onclick: () => location.assign("./") }, "Start searching"));
    onward.firstChild.focus();
  };
  fill(
    root,
    h(
      "div.page.welcome",
      h("header", h("h1", "Let’s add your documents"), h("p", "This index is empty. Filling it takes a minute.")),
      h("ol.steps", steps),
      uploader(onAdded),
      onward,
    ),
  );
}
