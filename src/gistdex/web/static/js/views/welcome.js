// What every view shows while the index is empty.

import { canWrite } from "../collection.js";
import { fill, h } from "../dom.js";
import { blank } from "../feedback.js";
import { dropZone } from "../uploads/picker.js";

const STEPS = [
  ["Add your documents", "Whole files, or a table with a row for each."],
  ["gistdex learns from them", "It works out what your words mean, on this machine."],
  ["Search, map and label", "Find what you meant, and not only what you typed."],
];

export function welcomeView(root) {
  const steps = STEPS.map(([name, about]) => h("li", h("b", name), h("span", about)));
  const header = h("header", h("h1", "Let’s add your documents"), h("p", "This index is empty. Filling it takes a minute."));
  const readOnly = blank("stack", "This index is empty", h("p", "The server is read-only, so documents cannot be added here."));
  fill(root, canWrite() ? h("div.page.welcome", header, h("ol.steps", steps), dropZone()) : readOnly);
  return () => {};
}
