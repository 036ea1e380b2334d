// Starts the page, and shows the view that the address names.
//
// A view is a function of its root element and a signal that aborts when the user leaves. It may
// return a function, which is called whenever the address changes.

import { currentView, parameter } from "./router.js";
import { keepToken } from "./api.js";
import { info, isSharded, refreshInfo } from "./collection.js";
import { fill, h, isShortcut } from "./dom.js";
import { attempt, blank, showProblem } from "./feedback.js";
import { counted } from "./format.js";
import { showDocument } from "./reader.js";
import { indexView } from "./views/index.js";
import { labelView } from "./views/label.js";
import { mapView } from "./views/map.js";
import { searchView } from "./views/search.js";
import { watchesView } from "./views/watches.js";
import { welcomeView } from "./views/welcome.js";

const VIEWS = {
  "": searchView,
  map: mapView,
  label: labelView,
  watches: watchesView,
  index: indexView,
};
const NEED_ONE_SHARD = ["map", "label", "watches"];
const root = document.querySelector("#view");
let shown;

function viewNamed(name) {
  if (!info.documents) return welcomeView;
  return isSharded() && NEED_ONE_SHARD.includes(name) ? shardedView : VIEWS[name];
}

function shardedView() {
  const heading = "This view does not work on a sharded index";
  const why = `This one has ${counted(info.shards, "shard")}. Search works, and so does adding documents. For the map, labels and watches, export the documents and index them without --shards.`;
  fill(root, blank("stack", heading, h("p", why)));
}

function render() {
  const name = currentView();
  const tabs = [...document.querySelectorAll("nav[aria-label=Views] a")];
  const tab = tabs.find((link) => link.pathname === location.pathname);
  for (const link of tabs) link.ariaCurrent = link === tab ? "page" : null;
  document.title = `${parameter("q") || tab.textContent} · ${info.server.name || "gistdex"}`;
  if (shown?.name !== name) {
    if (shown) root.focus();
    shown?.lifetime.abort();
    const view = viewNamed(name);
    const lifetime = new AbortController();
    shown = { name, lifetime, update: view(fill(root), lifetime.signal) };
    scrollTo(0, 0);
  }
  shown.update?.();
  showDocument(parameter("doc"));
}

function askForToken() {
  const input = h("input", { type: "password", ariaLabel: "Token", required: true });
  const problems = h("div");
  const onsubmit = attempt(async () => {
    keepToken(input.value.replace(/[^!-~]/g, "")); // A header can hold nothing else.
    await start().catch((error) => {
      throw error.status === 401 ? new Error("that is not this server's token") : error;
    });
  }, problems);
  const form = h("form.row", { onsubmit }, input, h("button.button.primary", "Sign in"));
  const hint = h("p", "Whoever started the server can give it to you.");
  fill(root, blank("lock", "This collection needs a token", hint, form, problems));
  input.focus();
}

async function start() {
  await refreshInfo();
  addEventListener("addresschange", render);
  render();
}

addEventListener("keydown", (event) => {
  const box = root.querySelector("input[type=search]");
  if (event.key === "/" && box && isShortcut(event)) {
    event.preventDefault();
    box.focus();
    box.select();
  }
});

start().catch((error) => (error.status === 401 ? askForToken() : showProblem(root, error)));
