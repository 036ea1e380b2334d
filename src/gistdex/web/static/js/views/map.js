// Map: the collection as a picture. A search lights up its matches, and a region can be labelled.

import { mount } from "../../map/view.js";
import { coalesced, find, get, latestOnly } from "../api.js";
import { fieldsOf, info, status } from "../collection.js";
import { field, fill, h, redraw, redrawFor, select } from "../dom.js";
import { problem, showProblem, whileWorking } from "../feedback.js";
import { changeList } from "../labels/changes.js";
import { labelForm, legend, selectionPanel } from "../map-panel.js";
import { addressOf, changed, go, parameter } from "../router.js";
import { queryWords, searchBox } from "../search/box.js";
import { filterChips, filterExpression } from "../search/filters.js";

const [RANKED, NEAREST] = [100, 20];
// Laying out more documents than this takes too long to do unasked whenever one is added.
const MOST_REDRAWN = 20_000;

export function mapView(root, lifetime) {
  const [canvas, state, notice, colourProblem] = [h("div.canvas"), h("div.state"), h("div"), h("div")];
  const [chips, colours, recent, selection] = [h("div.chips"), h("div"), h("div.recent"), h("div.selection")];
  const box = searchBox(lifetime);
  box.input.placeholder = "Light up a search";
  const panel = h("aside.panel", box.element, h("div.panel-body", notice, chips, colours, colourProblem, recent, selection));
  fill(root, h("div.map", h("h1.unseen", "Map"), panel, h("div.stage", canvas, state)));
  const nextSignal = latestOnly(lifetime);
  const form = labelForm(() => titled.map(([id]) => id));
  let viewer, data, drawn, titled, shownSearch, shownFocus;
  let picked; // A region or an area that the user has selected, which hides any search.

  function show(ids, name) {
    titled = ids?.flatMap((id) => (viewer.places.has(id) ? [[id, data.titles[viewer.places.get(id)]]] : []));
    viewer.highlight(ids);
    selection.inert = false;
    redrawFor(titled ? [name, titled] : drawn, selection, () => (titled ? selectionPanel(titled, name, form, clear) : legend(data, viewer, pick)));
  }

  function pick(ids, name) {
    if (!ids?.length) return clear();
    picked = [ids, name ?? "Your selection"];
    return show(...picked);
  }

  function clear() {
    const wasPicked = picked;
    picked = null;
    go(wasPicked ? changed({}) : addressOf("map", { colour: parameter("colour") }));
  }

  /** Until the answer comes, the panel lists another search, so nothing in it can be used. */
  async function light(signal) {
    const query = { ...queryWords(), where: filterExpression() };
    if (shownSearch !== JSON.stringify(query)) [picked, selection.inert] = [null, true];
    shownSearch = JSON.stringify(query);
    if (parameter("focus") !== shownFocus) viewer.focus((shownFocus = parameter("focus")));
    try {
      const found = !picked && (query.q.trim() || query.where) && (await matchesOf(query, signal));
      show(...(picked || found || [null]));
    } catch (error) {
      if (signal.aborted) return;
      show(null);
      showProblem(notice, error);
    }
  }

  const layOut = coalesced(async () => {
    const wanted = { colour: parameter("colour"), version: status.version };
    if (JSON.stringify(wanted) === JSON.stringify(drawn)) return;
    let refusal;
    const asking = get("map", colourQuery(wanted.colour), lifetime).catch((error) => {
      if (error.status !== 400 || !wanted.colour) throw error;
      refusal = error; // There is nothing to colour by, so the regions take over.
      return get("map", {}, lifetime);
    });
    data = await whileWorking("map", state, viewer ? "Bringing the map up to date" : "Laying out the map", asking);
    const camera = viewer?.camera;
    viewer?.destroy();
    viewer = mount(canvas, data, { search: false, onPoint: (id) => go(changed({ doc: id })), onSelect: pick });
    if (camera) viewer.move(camera);
    drawn = wanted;
    fill(colourProblem, refusal && problem(refusal));
  });

  async function update({ isAsked = false } = {}) {
    const signal = nextSignal();
    const isCostly = viewer && info.documents > MOST_REDRAWN && status.version !== drawn.version && parameter("colour") === drawn.colour;
    const again = h("button.button.quiet", { onclick: () => update({ isAsked: true }) }, "Draw it again");
    fill(notice, isCostly && !isAsked && h("p.note.line", h("span", "The index has changed."), again));
    redraw(chips, filterChips());
    redrawFor([fieldsOf("text", "list"), parameter("colour")], colours, colourChoice);
    const before = viewer; // A search does not wait for the next layout.
    await Promise.all([viewer && light(signal), (!isCostly || isAsked) && layOut().catch((error) => showProblem(notice, error))]);
    if (viewer !== before && !signal.aborted) await light(signal);
  }

  const drawRecent = () => redraw(recent, changeList(1));
  addEventListener("labelchange", drawRecent, { signal: lifetime });
  lifetime.addEventListener("abort", () => viewer?.destroy());
  drawRecent();
  return update;
}

/** All the keyword matches, with the best ones first, and what to call them. */
async function matchesOf(query, signal) {
  const [all, best] = await Promise.all([find("search/matching", query, signal), find("search/ids", { ...query, k: RANKED }, signal)]);
  if (!all.ids.length) return [best.ids.slice(0, NEAREST), best.ids.length ? "Nearest by meaning" : "Nothing found"];
  const matching = new Set(all.ids);
  return [[...new Set([...best.ids.filter((id) => matching.has(id)), ...all.ids])], "Matches"];
}

/** The parameter `colour` is empty for regions, "label", or "field:" and a field's name. */
const colourQuery = (colour) => (colour.startsWith("field:") ? { colour: "label", field: colour.slice(6) } : { colour: colour || "region" });

function colourChoice([fields, chosen]) {
  const options = [["", "Region"], ["label", "Label"], ...fields.map((name) => [`field:${name}`, name])];
  const onchange = ({ target }) => go(changed({ colour: target.value }));
  return field("Colour by", select(options, chosen, { onchange, "data-key": "colour" }));
}
