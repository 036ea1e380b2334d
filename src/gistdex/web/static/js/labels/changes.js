// Changing labels, and taking changes back. The browser keeps them, so undo outlasts a reload.

import { get, patch, post } from "../api.js";
import { info } from "../collection.js";
import { h, icon } from "../dom.js";
import { attempt, toast } from "../feedback.js";
import { ago, counted, listed, number, quoted } from "../format.js";
import { ask } from "../question.js";
import { recall, remember } from "../storage.js";

const MOST_KEPT = 100;
const storageName = () => `label changes of ${info.server.name}`;
// Changes that were too large for the browser's storage last as long as the page.
let unstored = [];

/** The changes that can be undone, newest first. The window gets `labelchange` when they differ. */
export const recentChanges = () => [...unstored, ...(recall(storageName()) ?? [])].sort((a, b) => b.time - a.time);

function keep(all) {
  const stored = all.slice(0, MOST_KEPT);
  for (unstored = []; stored.length && !remember(storageName(), stored); ) {
    const largest = stored.reduce((a, b) => (idsOf(b.changes).length > idsOf(a.changes).length ? b : a));
    unstored.push(...stored.splice(stored.indexOf(largest), 1));
  }
  if (!stored.length) remember(storageName(), []);
  dispatchEvent(new Event("labelchange"));
}

const idsOf = (changes) => Object.keys(changes.before);

const renames = (changes) => Object.keys(changes.keys_before).length > 0;

/** Returns the entry that `undo` takes, or null if nothing was changed. */
function record(about, changes) {
  if (!idsOf(changes).length && !renames(changes)) return null;
  const entry = { about, changes, time: Date.now() };
  keep([entry, ...recentChanges()]);
  return entry;
}

const announce = (entry, more = "") => toast(`${entry.about}. ${more}`, () => undo(entry));

/** Says what has come back and what has not, and resolves to the ids that were put back. */
export async function undo(entry) {
  const undone = await post("labels/undo", entry.changes);
  keep(recentChanges().filter(({ time }) => time !== entry.time));
  const [back, { missing, skipped }] = [idsOf(undone), undone];
  const parts = [
    back.length ? `The earlier labels are back on ${counted(back.length, "document")}.` : renames(entry.changes) ? "The label is back." : "No label was changed.",
    skipped.length && `${number(skipped.length)} had been labelled again since, and kept the newer labels.`,
    missing.length && `${number(missing.length)} had been deleted.`,
  ];
  toast(parts.filter(Boolean).join(" "));
  return back;
}

/** Makes sure that a label exists. Resolves to the `label`, whose case may differ from that of `name`,
 * and to `created`, which has its key if it is new, so that undoing its first use takes it away.
 */
export async function createLabel(name) {
  const before = (await get("labels")).keys;
  const { keys } = await post("labels/keys", { names: [name] });
  const [label] = Object.keys(keys);
  return { label, created: Object.hasOwn(before, label) ? {} : keys };
}

/** Gives one document these labels and no others. */
export async function relabel(id, title, labels, created = {}) {
  const changes = await patch("labels", { labels: { [id]: labels } });
  if (changes.missing.length) toast(`${quoted(title || id)} has been deleted, so it was not labelled.`);
  const about = labels.length ? `Labelled ${quoted(title || id)} as ${listed(labels)}` : `Took the labels off ${quoted(title || id)}`;
  return record(about, { ...changes, keys_after: created });
}

/** Asks first if that would overwrite labels. Resolves to false if the user cancels. */
export async function labelAll(ids, name) {
  const everyOne = (label) => Object.fromEntries(ids.map((id) => [id, [label]]));
  const trial = await patch("labels", { labels: everyOne(name), dry_run: true });
  const lost = trial.overwritten.map((id) => trial.before[id].filter((own) => own.toLowerCase() !== name.toLowerCase()));
  const atRisk = lost.filter((labels) => labels.length);
  const answer = atRisk.length ? await askToOverwrite(atRisk, idsOf(trial).length - trial.overwritten.length) : "all";
  if (!answer) return false;
  const { label, created } = await createLabel(name);
  const changes = await patch("labels", { labels: everyOne(label), overwrite: answer === "all" });
  const entry = record(`Labelled ${counted(idsOf(changes).length, "document")} as ${quoted(label)}`, { ...changes, keys_after: created });
  const deleted = changes.missing.length ? `${number(changes.missing.length)} had been deleted.` : "";
  if (entry) announce(entry, deleted);
  else toast(`Nothing was changed. ${deleted || `They have the label ${quoted(label)} already.`}`);
  return true;
}

function askToOverwrite(lost, unlabelled) {
  const counts = Object.entries(Object.groupBy(lost.flat(), (label) => label));
  const chips = counts.map(([label, { length }]) => h("span.chip", icon("tag"), `${label}: ${number(length)}`));
  const answers = { ...(unlabelled && { free: `Label only the other ${number(unlabelled)}` }), all: "Overwrite them" };
  const heading = `Overwrite the labels of ${counted(lost.length, "document")}?`;
  return ask(heading, [h("p", "These labels would be replaced:"), h("div.chips", chips)], answers);
}

/** A name that is in use merges the two labels, and null removes the label. */
export async function renameLabel(old, name, about) {
  announce(record(about, await post("labels/rename", { old, new: name })));
}

/** A list of the latest changes, each with a button that takes it back. */
export function changeList(most) {
  const items = recentChanges().slice(0, most).map((entry) => {
    const properties = { ariaLabel: `Undo: ${entry.about}`, "data-key": entry.time, onclick: attempt(() => undo(entry)) };
    return h("li.line", h("span", entry.about, " ", h("small", ago(entry.time))), h("button.button.quiet", properties, icon("undo"), "Undo"));
  });
  return items.length > 0 && [h("h2.overline", "Your latest changes"), h("ul.changes", items)];
}
