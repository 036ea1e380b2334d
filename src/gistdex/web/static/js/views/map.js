// Map: the collection as a picture. A search lights up its hits, and a region can be labelled.

import { mount } from "../../map/view.js";
import { changed, go, parameter } from "../router.js";
import { get, latestOnly, post } from "../api.js";
import { canWrite, info } from "../collection.js";
import { fill, h, icon } from "../dom.js";
import { attempt, showProblem, toast, whileWorking } from "../feedback.js";
import { counted, number } from "../format.js";
import { documentLink } from "../hits.js";
import { completed, searchBox } from "../searchbox.js";

const LISTED = 50;
const hitsToLight = () => Math.min(1000, Math.max(20, Math.ceil(info.documents / 50)));

export function mapView(root, lifetime) {
  const [canvas, state, selection] = [h("div.canvas"), h("div.state"), h("div.selection")];
  const panel = h("aside.panel", searchBox("Light up a search", lifetime), selection);
  fill(root, h("div.map", h("h1.unseen", "Map"), panel, h("div.stage", canvas, state)));
  const nextSignal = latestOnly(lifetime);
  let viewer, data, titles, shownAddress;

  const list = (ids, name, onClear) =>
    fill(selection, selectionPanel(ids, name, titles, onClear)).scrollTo(0, 0);

  function clear() {
    viewer.highlight(null);
    fill(selection, regionList(data, select));
  }

  function select(ids, name) {
    const dismiss = () => (parameter("q") ? go(changed({ q: "" })) : clear());
    if (!ids?.length) return dismiss();
    viewer.highlight(ids);
    return list(ids, name ?? "Your selection", dismiss);
  }

  async function light(signal) {
    if (parameter("focus")) viewer.focus(parameter("focus"));
    if (!parameter("q").trim()) return clear();
    const q = await completed(parameter("q"), signal);
    const { ids } = await get("search/ids", { q, k: hitsToLight() }, signal);
    viewer.highlight(ids);
    return list(ids, "Best matches", () => go(changed({ q: "" })));
  }

  function update() {
    if (!viewer || shownAddress === (shownAddress = changed({ doc: "" }))) return;
    light(nextSignal()).catch((error) => showProblem(selection, error));
  }

  attempt(async () => {
    data = await whileWorking("map", state, "Laying out the map", get("map", {}, lifetime));
    titles = new Map(data.ids.map((id, point) => [id, data.titles[point]]));
    const onPoint = (id) => go(changed({ doc: id }));
    viewer = mount(canvas, data, { search: false, onPoint, onSelect: select });
    lifetime.addEventListener("abort", () => viewer.destroy());
    update();
  }, state)();
  return update;
}

/** The way into the map for a keyboard or a screen reader, too. */
function regionList({ regions, region, ids, colours }, onSelect) {
  const items = regions.map(({ name, size }, place) => {
    const onclick = () => onSelect(ids.filter((_, point) => region[point] === place), name);
    const dot = h("i.dot");
    dot.style.background = colours[place % colours.length];
    return h("li", h("button.region", { onclick }, dot, h("span", name), h("small", number(size))));
  });
  const hint = h("p.note", "Click a point to read it. Shift-drag to select an area.");
  return [h("h2.overline", "Regions"), h("ul.regions", items), hint];
}

function selectionPanel(ids, name, titles, onClear) {
  const items = h("ul.brief");
  const showMore = () => {
    const next = ids.slice(items.children.length, items.children.length + LISTED);
    items.append(...next.map((id) => h("li", documentLink(id, titles.get(id)))));
    more.hidden = items.children.length >= ids.length;
  };
  const more = h("button.button", { onclick: showMore }, "Show more");
  showMore();
  const close = h("button.button.quiet.square", { ariaLabel: "Clear the selection", onclick: onClear }, icon("close"));
  return [
    h("header", h("div", { role: "status" }, h("h2", name), h("p.note", counted(ids.length, "document"))), close),
    canWrite() && ids.length > 0 && labelForm(ids),
    items,
    more,
  ];
}

function labelForm(ids) {
  const input = h("input", { ariaLabel: "Label for the selection", placeholder: "Label", required: true });
  const onsubmit = attempt(async () => {
    const label = input.value.trim();
    if (!label) return;
    const { before } = await post("labels", { labels: Object.fromEntries(ids.map((id) => [id, [label]])) });
    input.value = "";
    const undo = () => post("labels", { labels: before }).then(() => toast("The earlier labels are back."));
    toast(`Labelled ${counted(ids.length, "document")} as “${label}”.`, undo);
  });
  return h("form.row", { onsubmit }, input, h("button.button", icon("tag"), "Label all"));
}
