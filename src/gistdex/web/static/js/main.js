// Starts the page, and shows the view that the address names.
//
// A view is a function of its root element and a signal that aborts when the user leaves. It returns
// a function that brings it up to date, which is called whenever the address or the index changes.

import { isAnsweringUpload, showActivity } from "./activity.js";
import { followServer, info, sync } from "./collection.js";
import { fill, h, iconButton, isShortcut, redraw } from "./dom.js";
import { problem } from "./feedback.js";
import { counted } from "./format.js";
import { hideReader, updateReader } from "./reader/sheet.js";
import { currentView, parameter, viewAddress } from "./router.js";
import { askForToken } from "./signin.js";
import { forget } from "./storage.js";
import { indexView } from "./views/index.js";
import { labelView } from "./views/label.js";
import { mapView } from "./views/map.js";
import { searchView } from "./views/search.js";
import { watchesView } from "./views/watches.js";
import { welcomeView } from "./views/welcome.js";

const VIEWS = { "": searchView, map: mapView, label: labelView, watches: watchesView, index: indexView };
const RETRY_MS = 2000;
const root = document.querySelector("#view");
const collection = document.querySelector("#collection");
let session, shown;

function render({ isStale }) {
  const view = info.documents ? VIEWS[currentView()] : welcomeView;
  drawHeader();
  if (shown?.view !== view) {
    if (shown && !isAnsweringUpload()) root.focus();
    shown?.lifetime.abort();
    const lifetime = new AbortController();
    shown = { view, lifetime, update: view(fill(root), lifetime.signal) };
    scrollTo(0, 0);
  }
  if (isStale || shown.address !== viewAddress()) shown.update();
  shown.address = viewAddress();
  updateReader({ isStale });
}

function drawHeader() {
  const tabs = [...document.querySelectorAll("nav[aria-label=Views] a")];
  const tab = tabs.find((link) => link.pathname === location.pathname);
  for (const link of tabs) link.ariaCurrent = link === tab ? "page" : null;
  document.title = `${parameter("q").slice(0, 100) || tab.textContent} · ${info.server.name || "gistdex"}`;
  redraw(
    collection,
    h("b", info.server.name),
    h("span", counted(info.documents, "document")),
    info.server.read_only && h("span.chip", "read-only"),
    info.server.has_token && iconButton("leave", "Sign out", signOut),
  );
}

async function start() {
  await sync();
  session = new AbortController();
  const { signal } = session;
  addEventListener("addresschange", () => render({ isStale: false }), { signal });
  for (const type of ["indexchange", "retry"]) addEventListener(type, () => render({ isStale: true }), { signal });
  addEventListener("unauthorized", signOut, { signal });
  followServer(signal);
  showActivity(signal);
  render({ isStale: true });
}

/** The address stays, so signing in again leads back to the same place. */
function signOut() {
  forget("token");
  session.abort();
  shown.lifetime.abort();
  shown = null;
  hideReader();
  fill(collection);
  askForToken(root, start);
}

async function open() {
  try {
    await start();
  } catch (error) {
    if (error.status === 401) return askForToken(root, start);
    fill(root, h("div.blank", problem(error), h("p.note", "The page opens as soon as it can.")));
    setTimeout(open, RETRY_MS);
  }
}

addEventListener("keydown", (event) => {
  const box = root.querySelector(".searchbox input");
  if (event.key === "/" && box && isShortcut(event)) {
    event.preventDefault();
    box.focus();
    box.select();
  }
});

// Following this link would replace a query that is kept after "#".
document.querySelector(".skip").onclick = (event) => (event.preventDefault(), root.focus());

// A file that is dropped beside its target would otherwise replace the page.
for (const type of ["dragover", "drop"]) {
  addEventListener(type, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
}

open();
