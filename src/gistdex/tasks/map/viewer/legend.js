// What a legend lists: each entry's name, its points, and its colour if it has one.

import { GREY } from "./util.js";

// `groups` are what the colours stand for. Where that is the regions, the two are one list.
export function legendOf({ colour, colours, labels, label, regions, region }) {
  const byLabel = colour === "label";
  const entries = regions.map(({ name }, number) => ({ name, points: [], colour: byLabel ? null : (colours[number] ?? GREY) }));
  region.forEach((number, point) => entries[number].points.push(point));
  if (!byLabel) return { groups: entries, regions: entries };

  const groups = labels.slice(0, colours.length).map((name, number) => ({ name, points: [], colour: colours[number] }));
  const [others, none] = ["others", "none"].map((name) => ({ name, points: [], colour: GREY }));
  label.forEach((number, point) => (number < 0 ? none : (groups[number] ?? others)).points.push(point));
  return { groups: [...groups, others, none].filter(({ points }) => points.length), regions: entries };
}
