// The regions' names and the documents' titles, placed so that none overlap.

import { clamp } from "./util.js";

const MOST_CAPTIONED = 250;
const MOST_COVERED = 0.06; // Of the stage, by the regions' names.

// `left` and `top` are where the map's corner is on the stage. Returns the boxes taken.
// Regions come largest first, so the smaller ones are named as zooming makes room.
export function placeNames(view, left, top) {
  const { scale, width, height } = view, taken = [];
  view.nameBoxes = [];
  let room = view.showsNames ? MOST_COVERED * width * height : 0;
  view.data.regions.forEach((region, number) => {
    const [w, h] = view.nameSizes[number], { style } = view.names[number];
    const x = left + region.x * scale, y = top + region.y * scale;
    const a = clamp(x - w / 2, 0, width - w), b = clamp(y - h / 2, 0, height - h); // Never cut by the edge.
    const fits = w * h <= room && x >= 0 && y >= 0 && x <= width && y <= height;
    const down = fits ? [0, -h / 2, h / 2].find((d) => claim(taken, a, b + d, w, h)) : undefined;
    if (down !== undefined) room -= w * h;
    view.nameBoxes.push(down === undefined ? null : [a, b + down, w, h]);
    style.visibility = down === undefined ? "hidden" : "";
    style.transform = `translate(${Math.round(a)}px, ${Math.round(b + (down ?? 0))}px)`;
  });
  return taken;
}

// The region whose name is written at a place on the stage, if any.
export function regionNamedAt({ nameBoxes = [], regions }, [x, y]) {
  return regions[nameBoxes.findIndex((box) => box && x > box[0] && y > box[1] && x < box[0] + box[2] && y < box[1] + box[3])];
}

// Titles, once so few documents are in view that there is room for some.
export function drawCaptions(view, taken) {
  const { context, xs, ys, width, height, theme } = view, visible = [];
  for (const i of view.lit ?? view.all) {
    const isVisible = xs[i] > 0 && ys[i] > 0 && xs[i] < width && ys[i] < height;
    if (isVisible && visible.push(i) > MOST_CAPTIONED) return;
  }
  Object.assign(context, { font: theme.font, fillStyle: theme.ink, strokeStyle: theme.paper, lineWidth: 3, lineJoin: "round" });
  for (const i of visible) {
    const title = view.data.titles[i], text = title.length > 42 ? `${title.slice(0, 40)}…` : title;
    if (!claim(taken, xs[i] - 6, ys[i] - 10, context.measureText(text).width + 24, 20)) continue;
    context.strokeText(text, xs[i] + 9, ys[i] + 4);
    context.fillText(text, xs[i] + 9, ys[i] + 4);
  }
}

// Claims a box for a name or a caption, unless an earlier one overlaps it.
function claim(taken, x, y, width, height) {
  if (taken.some(([a, b, w, h]) => a < x + width && x < a + w && b < y + height && y < b + h)) return false;
  return taken.push([x, y, width, height]);
}
