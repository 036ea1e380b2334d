// The document that the address names, in a sheet over any view, with those most like it.

import { download, find, get, getDocument, latestOnly, remove } from "../api.js";
import { canWrite } from "../collection.js";
import { fill, h, icon, iconButton, isShortcut, redraw } from "../dom.js";
import { attempt, blank, progressBar, showProblem, showToastsIn, toast } from "../feedback.js";
import { quoted } from "../format.js";
import { labelEditor } from "../labels/editor.js";
import { ask } from "../question.js";
import { addressOf, closeDocument, currentView, parameter, parameters } from "../router.js";
import { queryWords } from "../search/box.js";
import { filterExpression } from "../search/filters.js";
import { isDrafting, withExample } from "../watches/form.js";
import { documentHeading, documentLink } from "./document.js";
import { textNavigator } from "./navigator.js";
import { DocumentText } from "./text.js";

const SIMILAR = 6;
const sheet = document.querySelector("#sheet");
const content = sheet.appendChild(h("div"));
const nextLifetime = latestOnly();
let shown, opener;

export function updateReader({ isStale }) {
  const id = parameter("doc");
  if (!id) return hideReader();
  const query = { ...queryWords(), where: filterExpression() };
  const key = JSON.stringify([id, query]);
  if (key !== shown?.key) shown = { key, load: open(id, query, nextLifetime()) };
  else if (!isStale) return;
  shown.load();
}

export function hideReader() {
  shown = null;
  nextLifetime();
  showToastsIn(document.body);
  sheet.close();
  fill(content);
  // The browser gives the focus back to the link that opened the sheet, but not if that was redrawn.
  if (opener?.dataset.key && !opener.isConnected) document.querySelector(`main [data-key="${CSS.escape(opener.dataset.key)}"]`)?.focus({ preventScroll: true });
  opener = null;
}

/** Draws the frame, and returns the function that fills it or brings it up to date. */
function open(id, query, lifetime) {
  const [place, body, similar] = [h("div"), h("article"), h("section.similar")];
  const header = h("header", toolbar(id), place);
  const labels = labelEditor();
  const [nextRequest, nextText] = [latestOnly(lifetime), latestOnly(lifetime)];
  const title = h("h2.unseen", { id: "sheet-title" }, id);
  let drawn;
  fill(body, title, progressBar("Opening"));
  fill(content, header, body, similar);
  sheet.scrollTo(0, 0);
  if (!sheet.open) {
    opener = document.activeElement;
    sheet.showModal();
  }
  header.querySelector("[aria-label=Close]").focus();
  showToastsIn(sheet);

  function draw(found, hit) {
    const signal = nextText();
    const text = new DocumentText(found, query.q.trim() ? hit : null);
    const navigator = textNavigator(text, sheet, header, signal);
    const heading = documentHeading(found, { titleMarks: hit?.title_highlights, headingId: "sheet-title" });
    fill(body, heading, hit?.path && originalFile(id, hit.path), labels.element, navigator.places, text.element);
    fill(place, navigator.element);
    navigator.start();
    const onkeydown = (event) => {
      const direction = { n: 1, p: -1 }[event.key];
      if (direction && isShortcut(event, sheet)) navigator.step(direction);
    };
    addEventListener("keydown", onkeydown, { signal });
  }

  async function load(signal) {
    const found = await getDocument(id, signal);
    const state = found && JSON.stringify([found.title, found.text, found.fields]);
    const hit = found && state !== drawn && (await highlights(id, query, signal));
    signal.throwIfAborted();
    header.classList.toggle("gone", !found);
    if (!found) {
      drawn = null;
      fill(place);
      fill(similar);
      return fill(body, title, blank("bin", "This document is not in the index", h("p", "It may have been removed.")));
    }
    labels.update(found);
    if (state !== drawn) draw(found, hit);
    drawn = state;
    if (!similar.hasChildNodes()) fill(similar, progressBar("Finding similar documents"));
    const { hits } = await get("similar", { id, k: SIMILAR }, signal);
    const items = hits.map((one) => h("li", documentLink(one.id, one.title), h("p", { dir: "auto" }, one.snippet)));
    return redraw(similar, items.length > 0 && [h("h3.overline", "Similar documents"), h("ul.brief", items)]);
  }

  return () => load(nextRequest()).catch((error) => showProblem(drawn ? similar : body, error));
}

/** A query that the server refuses leaves the document without marks, but readable. */
function highlights(id, query, signal) {
  const unlessRefused = (error) => ([400, 404].includes(error.status) ? null : Promise.reject(error));
  return find("highlights", { id, ...query, where: query.q.trim() ? query.where : null }, signal).catch(unlessRefused);
}

/** A page may not link to a local file, so the server sends it, and the path can be copied. */
function originalFile(id, path) {
  const copy = attempt(async () => (await navigator.clipboard.writeText(path), toast("Copied the path.")));
  const save = attempt(() => download("original", path.split(/[\\/]/).at(-1), { id }));
  return h("p.original", h("code", path), iconButton("copy", "Copy the path", copy), iconButton("download", "Download the original file", save));
}

function toolbar(id) {
  const action = (href, picture, text) => h("a.button.quiet", { href, title: text }, icon(picture), h("span", text));
  const canBeExample = currentView() === "watches" && isDrafting() && !parameters("like").includes(id);
  return h(
    "div.tools",
    action(addressOf("map", { focus: id }), "map", "Show on the map"),
    canWrite() && [
      action(addressOf("watches", { like: id }), "bell", "Watch for more"),
      canBeExample && action(withExample(id), "plus", "Add as an example"),
      h("button.button.quiet", { title: "Remove", onclick: attempt(() => removeDocument(id)) }, icon("bin"), h("span", "Remove")),
    ],
    iconButton("close", "Close", () => sheet.close()),
  );
}

async function removeDocument(id) {
  const name = quoted(sheet.querySelector("#sheet-title")?.textContent ?? id);
  const body = h("p", `${name} and its labels leave the index. The file that it came from is not touched.`);
  if (!(await ask("Remove this document?", body, { remove: "Remove" }, { dangerous: true }))) return;
  await remove("documents", { id });
  sheet.close();
  toast(`Removed ${name}.`);
}

sheet.addEventListener("close", () => shown && !sheet.open && (hideReader(), closeDocument()));
sheet.addEventListener("click", (event) => event.target === sheet && sheet.close());
