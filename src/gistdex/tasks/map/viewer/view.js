// A map that can be zoomed, searched and selected from. It needs viewer.css.
//
//   const view = mount(element, data, { title, search, onPoint(id), onSelect(ids, name) });
//   view.highlight(ids or null); view.focus(id); view.reset(); view.refresh(); view.destroy();
//
// `view.groups` are what the colours stand for, and `view.regions` the regions: see legend.js.
// `data` is Map.to_dict(). Documents' text only ever becomes text nodes.

import { GREY, add, clamp, counted } from "./util.js";
import { Dots } from "./dots.js";
import { legendOf } from "./legend.js";
import { searcher } from "./search.js";
import { listenToKeys, listenToPointers } from "./input.js";
import { drawCaptions, placeNames } from "./annotations.js";

const MOST_PIXELS = 3.5e6;
const MOST_LISTED = 200;
const MOST_ZOOM = 500;

export const mount = (root, data, options = {}) => new View(root, data, options);

class View {
  constructor(root, data, options) {
    Object.assign(this, { root, data, options, lit: null, lasso: null, marked: -1, frame: 0, showsNames: true });
    this.all = Int32Array.from(data.ids.keys());
    this.places = new Map(data.ids.map((id, i) => [id, i]));
    this.group = data.colour === "label" ? data.label : data.region;
    const pixelColours = data.colours.map(Dots.packed), grey = Dots.packed(GREY);
    this.pixelColours = Int32Array.from(this.group, (group) => pixelColours[group] ?? grey);
    this.extent = [data.x, data.y].map((axis) => axis.reduce((a, b) => Math.max(a, b), 1e-3));
    this.xs = new Float32Array(this.all.length);
    this.ys = new Float32Array(this.all.length);
    this.camera = this.home();
    Object.assign(this, legendOf(data));
    this.ending = new AbortController();

    root.classList.add("gistdex-map");
    this.buildSide();
    this.buildStage();
    listenToPointers(this);
    listenToKeys(this);
    this.observer = new ResizeObserver(() => this.refresh());
    this.observer.observe(this.stage);
    this.on(matchMedia("(prefers-color-scheme: dark)"), "change", () => this.refresh());
    this.light(null);
    this.refresh();
  }

  // What callers use

  highlight(ids) {
    this.light(ids && ids.map((id) => this.places.get(id)).filter((i) => i !== undefined));
  }

  focus(id) {
    const i = this.places.get(id);
    if (i === undefined) return;
    this.move({ x: this.data.x[i], y: this.data.y[i], zoom: Math.max(this.camera.zoom, 5) });
    this.marked = i;
  }

  reset() {
    this.input.value = "";
    this.light(null);
    this.move(this.home());
  }

  // Reads the size and the colours again.
  refresh() {
    const { clientWidth: width, clientHeight: height } = this.stage;
    if (!width || !height) return;
    const ratio = Math.min(devicePixelRatio, Math.sqrt(MOST_PIXELS / (width * height)));
    Object.assign(this, { width, height, ratio });
    Object.assign(this.canvas, { width: Math.ceil(width * ratio), height: Math.ceil(height * ratio) });
    this.dots = new Dots(this.context, this.canvas.width, this.canvas.height);
    const style = getComputedStyle(this.root);
    this.theme = { paper: style.backgroundColor, ink: style.color, font: `12px ${style.fontFamily}` };
    this.paper = Dots.packed(this.theme.paper);
    this.nameSizes = this.names.map((name) => [name.offsetWidth, name.offsetHeight]);
    this.draw();
  }

  destroy() {
    this.ending.abort();
    this.observer.disconnect();
    cancelAnimationFrame(this.frame);
    this.root.classList.remove("gistdex-map");
    this.root.replaceChildren();
  }

  // The page

  buildSide() {
    const side = add(this.root, "aside", { className: "map-side" });
    if (this.options.title) add(side, "h1", { textContent: this.options.title });
    this.input = add(side, "input", { type: "search", placeholder: "Search", ariaLabel: "Search the map" });
    this.input.hidden = this.options.search === false;
    this.input.oninput = () => this.search(this.input.value);
    this.status = add(side, "p", { className: "map-status", role: "status" });
    this.found = add(side, "div", { className: "map-list" });
    this.legend = add(side, "div", { className: "map-list" });

    for (const { name, points, colour } of new Set([...this.groups, ...this.regions])) {
      const entry = this.entry(this.legend, colour ?? "none", name, () => this.toggle(entry, points, name));
      add(entry, "small", { textContent: points.length.toLocaleString("en") });
    }
  }

  entry(list, colour, text, onclick) {
    const button = add(list, "button", { type: "button", title: text, onclick });
    add(button, "i").style.background = colour ?? GREY;
    add(button, "span", { textContent: text, dir: "auto" });
    return button;
  }

  buildStage() {
    const stage = (this.stage = add(this.root, "div", { className: "map-stage" }));
    const about = `A map of ${counted(this.all.length)}. Arrow keys move it; plus and minus zoom.`;
    this.canvas = add(stage, "canvas", { tabIndex: 0, role: "img", ariaLabel: about });
    this.context = this.canvas.getContext("2d", { alpha: false });
    this.names = this.data.regions.map((region) => {
      const [first, ...rest] = region.name.split(", ");
      const name = add(stage, "div", { className: "map-name", ariaHidden: true });
      add(name, "b", { textContent: first });
      name.append(rest.join(", "));
      return name;
    });
    this.ring = add(stage, "div", { className: "map-ring", hidden: true });
    this.tip = add(stage, "div", { className: "map-tip", hidden: true });

    const tools = add(this.root, "div", { className: "map-tools" });
    const tool = (textContent, title, onclick) => add(tools, "button", { type: "button", textContent, title, onclick });
    tool("+", "Zoom in", () => this.zoom(1.6));
    tool("−", "Zoom out", () => this.zoom(1 / 1.6));
    this.lassoTool = tool("Select", "Draw around documents, or hold Shift", () => {
      this.lassoTool.ariaPressed = this.lassoTool.ariaPressed !== "true";
    });
    tool("Names", "Show or hide the regions' names", ({ target }) => {
      target.ariaPressed = this.showsNames = !this.showsNames;
      this.redraw();
    }).ariaPressed = true;
    tool("Reset", "Show the whole map", () => (this.reset(), this.select(null)));
  }

  // Searching and selecting

  search(query) {
    this.find ??= searcher(this.data);
    const { points = null, refusal } = this.find(query);
    this.light(points, true);
    if (refusal) this.status.textContent = refusal;
  }

  toggle(button, points, name) {
    const wasChosen = button.ariaPressed === "true";
    this.select(wasChosen ? null : points, name);
    button.ariaPressed = !wasChosen;
  }

  select(points, name = null) {
    this.input.value = "";
    this.light(points, !name && !this.options.onSelect);
    this.options.onSelect?.(Array.from(points ?? [], (i) => this.data.ids[i]), points && name);
  }

  // Dims all but `points`, which may be listed in the legend's place.
  light(points, listed = false) {
    const { ids, titles, colours, predicted, colour } = this.data;
    this.lit = points && Int32Array.from(points);
    for (const button of this.legend.children) button.ariaPressed = false;
    const guesses = colour === "label" ? predicted.reduce((a, b) => a + b, 0) : 0;
    this.status.textContent = points
      ? `${points.length.toLocaleString("en")} of ${counted(ids.length)}`
      : counted(ids.length) + (guesses ? `, ${guesses.toLocaleString("en")} with predicted labels` : "");
    this.legend.hidden = Boolean(points && listed);
    this.found.hidden = !this.legend.hidden;
    this.found.replaceChildren();
    for (const i of this.legend.hidden ? points.slice(0, MOST_LISTED) : []) {
      this.entry(this.found, colours[this.group[i]], titles[i] || ids[i], () => {
        this.focus(ids[i]);
        this.options.onPoint?.(ids[i]);
      });
    }
    this.redraw();
  }

  nearest([x, y], reach) {
    let best = -1, least = reach * reach;
    for (const i of this.lit ?? this.all) {
      const distance = (this.xs[i] - x) ** 2 + (this.ys[i] - y) ** 2;
      if (distance < least) [best, least] = [i, distance];
    }
    return best;
  }

  // Moving

  home() {
    return { x: this.extent[0] / 2, y: this.extent[1] / 2, zoom: 1 };
  }

  get scale() {
    return 0.9 * this.camera.zoom * Math.min(this.width / this.extent[0], this.height / this.extent[1]);
  }

  move({ x, y, zoom }) {
    this.camera = { x: clamp(x, 0, this.extent[0]), y: clamp(y, 0, this.extent[1]), zoom };
    this.marked = -1;
    this.redraw();
  }

  pan(across, down) {
    const { x, y, zoom } = this.camera;
    this.move({ x: x - across / this.scale, y: y - down / this.scale, zoom });
  }

  // What is under the pointer stays there.
  zoom(factor, [px, py] = [this.width / 2, this.height / 2]) {
    const { x, y, zoom } = this.camera, next = clamp(zoom * factor, 0.6, MOST_ZOOM);
    const shift = (1 - zoom / next) / this.scale;
    this.move({ x: x + (px - this.width / 2) * shift, y: y + (py - this.height / 2) * shift, zoom: next });
  }

  on(target, type, listener) {
    target.addEventListener(type, listener, { signal: this.ending.signal, passive: false });
  }

  // Drawing

  redraw() {
    this.frame ||= requestAnimationFrame(() => {
      this.frame = 0;
      if (this.dots) this.draw();
    });
  }

  draw() {
    const { all, lit, xs, ys, pixelColours, dots, ratio, width, height, scale, data: { x, y } } = this;
    const left = width / 2 - this.camera.x * scale, top = height / 2 - this.camera.y * scale;
    for (let i = 0; i < all.length; i++) {
      xs[i] = left + x[i] * scale;
      ys[i] = top + y[i] * scale;
    }
    const radius = ratio * clamp((2.9 * Math.sqrt(scale)) / all.length ** 0.39, 0.7, 6);
    dots.pixels.fill(this.paper);
    dots.draw(all, xs, ys, pixelColours, ratio, dots.stamp(radius, lit ? 0.08 : 0.78));
    if (lit) dots.draw(lit, xs, ys, pixelColours, ratio, dots.stamp(Math.max(radius, lit.length < 2000 ? 3 * ratio : 0), 0.95));
    this.context.putImageData(dots.image, 0, 0);
    this.context.setTransform(ratio, 0, 0, ratio, 0, 0);

    const taken = placeNames(this, left, top);
    if (this.camera.zoom > 2) drawCaptions(this, taken);
    if (this.lasso) this.drawLasso();
    this.mark(this.marked);
  }

  drawLasso() {
    const outline = new Path2D(`M${this.lasso.join("L")}Z`);
    Object.assign(this.context, { strokeStyle: this.theme.ink, lineWidth: 1.5 }).stroke(outline);
  }

  // Rings a document, and says what it is.
  mark(i) {
    const { tip, ring, data } = this;
    this.marked = i;
    tip.hidden = ring.hidden = i < 0;
    if (i < 0) return;
    const label = data.labels[data.label[i]];
    const about = label === undefined ? "" : ` · ${label}${data.predicted[i] ? " (predicted)" : ""}`;
    tip.replaceChildren();
    add(tip, "b", { textContent: data.titles[i], dir: "auto" });
    add(tip, "p", { textContent: data.ids[i] + about });
    add(tip, "p", { textContent: data.words[i].replaceAll(" ", ", ") });
    const [x, y] = [this.xs[i], this.ys[i]];
    const left = clamp(x + 14, 0, this.width - tip.offsetWidth - 4);
    const top = y + 18 + tip.offsetHeight < this.height ? y + 14 : y - 14 - tip.offsetHeight;
    ring.style.transform = `translate(${x}px, ${y}px)`;
    tip.style.transform = `translate(${Math.round(left)}px, ${Math.round(top)}px)`;
  }
}
