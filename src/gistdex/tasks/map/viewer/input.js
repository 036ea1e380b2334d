// What the mouse, fingers and keys do to a view.

import { regionNamedAt } from "./annotations.js";

export function listenToPointers(view) {
  const { canvas } = view, fingers = new Map();
  let travel = 0;
  const at = (event) => {
    const { left, top } = canvas.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };
  // A name lies over many points. Only one that is lit or ringed is taken before it.
  const regionAt = (place) => {
    const point = view.nearest(place, 5);
    return point >= 0 && (view.lit || point === view.marked) ? null : regionNamedAt(view, place);
  };
  view.on(view.stage, "wheel", (event) => {
    event.preventDefault();
    const pace = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002;
    view.zoom(Math.exp(-event.deltaY * pace), at(event));
  });
  view.on(canvas, "dblclick", (event) => view.zoom(2, at(event)));
  view.on(canvas, "pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    fingers.set(event.pointerId, at(event));
    travel = 0;
    view.lasso = event.shiftKey || view.lassoTool.ariaPressed === "true" ? [at(event)] : null;
  });
  view.on(canvas, "pointermove", (event) => {
    const now = at(event), last = fingers.get(event.pointerId);
    const region = !last && regionAt(now);
    canvas.style.cursor = region ? "pointer" : "";
    if (!last) return view.mark(region ? -1 : view.nearest(now, 12));
    const [across, down] = [now[0] - last[0], now[1] - last[1]];
    const other = [...fingers.values()].find((finger) => finger !== last);
    fingers.set(event.pointerId, now);
    travel += Math.hypot(across, down);
    if (view.lasso) {
      view.lasso.push(now);
      view.redraw();
    } else if (other) {
      const gap = ([x, y]) => Math.hypot(x - other[0], y - other[1]) + 1;
      view.zoom(gap(now) / gap(last), other);
    } else view.pan(across, down);
  });
  view.on(canvas, "pointerup", (event) => {
    if (!fingers.delete(event.pointerId)) return;
    const { lasso } = view;
    view.lasso = null;
    const region = travel < 5 && regionAt(at(event));
    if (region) view.select(region.points, region.name);
    else if (travel < 5) {
      view.mark(view.nearest(at(event), event.pointerType === "touch" ? 24 : 12));
      if (view.marked >= 0) view.options.onPoint?.(view.data.ids[view.marked]);
      else if (view.lit && !view.input.value) view.select(null);
    } else if (lasso) {
      view.lassoTool.ariaPressed = false;
      const inside = view.all.filter((i) => isInside(lasso, view.xs[i], view.ys[i]));
      view.select(inside.length ? inside : null);
    }
  });
  view.on(canvas, "pointercancel", (event) => fingers.delete(event.pointerId));
  view.on(canvas, "pointerleave", (event) => event.pointerType === "mouse" && view.mark(-1));
}

export function listenToKeys(view) {
  const actions = {
    ArrowLeft: () => view.pan(60, 0), ArrowRight: () => view.pan(-60, 0),
    ArrowUp: () => view.pan(0, 60), ArrowDown: () => view.pan(0, -60),
    "+": () => view.zoom(1.4), "=": () => view.zoom(1.4), "-": () => view.zoom(1 / 1.4),
    Escape: () => view.select(null),
  };
  view.on(view.stage, "keydown", (event) => {
    if (!actions[event.key] || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    actions[event.key]();
  });
}

function isInside(polygon, x, y) {
  let inside = false;
  polygon.forEach(([ax, ay], k) => {
    const [bx, by] = polygon.at(k - 1);
    if (ay > y !== by > y && x < ax + ((bx - ax) * (y - ay)) / (by - ay)) inside = !inside;
  });
  return inside;
}
