// The document that the address names, in a sheet over any view, with those most like it.

import { addressOf, changed, go, parameter } from "./router.js";
import { get, latestOnly } from "./api.js";
import { canWatch, isSharded } from "./collection.js";
import { fill, h, icon } from "./dom.js";
import { showProblem } from "./feedback.js";
import { documentLink } from "./hits.js";
import { documentBody } from "./document.js";

const SIMILAR = 6;
const sheet = document.querySelector("#sheet");
const nextSignal = latestOnly();
let shownId = "";
let openedHit;

/** So that the sheet can mark what matched in the hit that the user is about to open. */
export const rememberHit = (hit) => (openedHit = hit);

export function showDocument(id) {
  if (id === shownId) return;
  shownId = id;
  const signal = nextSignal();
  if (!id) return fill(sheet).close();
  const [body, similar] = [h("article", h("h2", { id: "sheet-title", hidden: true }, id)), h("section")];
  fill(sheet, h("div", toolbar(id), body, similar));
  sheet.scrollTo(0, 0);
  if (sheet.open) sheet.querySelector("button").focus();
  else sheet.showModal();
  load(id, body, similar, signal).catch((error) => showProblem(similar, error));
}

async function load(id, body, similar, signal) {
  const [found] = (await get("documents", { id }, signal)).documents;
  fill(body, documentBody(found, openedHit?.id === id ? openedHit : null, "sheet-title"));
  body.querySelector(".passage")?.scrollIntoView({ block: "center" });
  const { hits } = await get("similar", { id, k: SIMILAR }, signal);
  const items = hits.map((hit) =>
    h("li", documentLink(hit.id, hit.title), h("p", { dir: "auto" }, hit.snippet)),
  );
  if (items.length) fill(similar, h("h3.overline", "Similar documents"), h("ul.brief", items));
}

function toolbar(id) {
  const action = (view, values, picture, text) =>
    h("a.button.quiet", { href: addressOf(view, values) }, icon(picture), text);
  const close = { ariaLabel: "Close", autofocus: true, onclick: () => sheet.close() };
  return h(
    "header",
    !isSharded() && action("map", { focus: id }, "map", "Show on the map"),
    canWatch() && action("watches", { like: id }, "bell", "Watch for more"),
    h("button.button.quiet.square", close, icon("close")),
  );
}

sheet.addEventListener("close", () => parameter("doc") && !sheet.open && go(changed({ doc: "" })));
sheet.addEventListener("click", (event) => event.target === sheet && sheet.close());
