// The form for a new watch, or for the one that `edit` names. The address holds what is typed.

import { find, get, getDocument, latestOnly, patch, pause, post } from "../api.js";
import { field, fill, h, icon, iconButton, redraw } from "../dom.js";
import { attempt, showProblem, toast } from "../feedback.js";
import { quoted } from "../format.js";
import { documentLink } from "../reader/document.js";
import { NO_DOCUMENT, addressOf, changed, go, parameter, parameters } from "../router.js";

const PAUSE_MS = 200;
const CANDIDATES = 5;

export const isDrafting = () => ["q", "where", "like", "edit"].some((name) => parameter(name).trim());

/** The address at which a watch can be edited. */
export function editAddress({ name, query, syntax, like, where, chosen_threshold: threshold }) {
  return addressOf("watches", { edit: name, name, q: query, plain: !syntax && 1, like, where, threshold: threshold?.toString() });
}

export const withExample = (id) => changed({ ...NO_DOCUMENT, like: [...new Set([...parameters("like"), id])] });

/** What the address describes. `examples` has each one's document, or null if that was deleted. */
export async function readDraft(signal) {
  const ids = parameters("like");
  const found = await Promise.all(ids.map((id) => getDocument(id, signal)));
  return {
    query: parameter("q").trim(),
    syntax: !parameter("plain"),
    where: parameter("where").trim(),
    threshold: parameter("threshold") ? Number(parameter("threshold")) : null,
    like: ids.filter((_, place) => found[place]),
    examples: new Map(ids.map((id, place) => [id, found[place]])),
  };
}

/** Call `showAddress` when that changes, and `showDraft` with the draft and its preview. */
export function watchForm(lifetime) {
  const input = (name, properties) => h("input", { name, oninput: ({ target }) => note(name, target.value), ...properties });
  const note = (name, value) => go(changed({ [name]: value }), { replace: true });
  const texts = [input("q", { dir: "auto" }), input("where", { placeholder: "optional", spellcheck: false }), input("name", { placeholder: "optional", dir: "auto" })];
  const slider = input("threshold", { type: "range", min: 0, max: 1, step: 0.01, ariaLabel: "Threshold" });
  const automatic = h("button.button.quiet", { type: "button", onclick: () => (note("threshold", ""), slider.focus()) }, "Automatic");
  const [heading, examples, level, problems] = [h("h2"), h("ul.examples"), h("output"), h("div")];
  const threshold = h("div.field.threshold", { hidden: true }, h("p.line", h("span", "Threshold ", level), automatic), slider, h("small.note", "Lower catches more, and higher keeps only close matches."));
  const [submit, cancel] = [h("button.button.primary"), h("a.button.quiet", { href: addressOf("watches") }, "Cancel")];
  const element = h(
    "form.card.stack",
    { onsubmit: attempt(save, problems), autocomplete: "off" },
    heading,
    field("What to watch for", texts[0]),
    examples,
    exampleFinder(lifetime),
    h("div.grid", field("Filter", texts[1]), field("Name", texts[2])),
    threshold,
    problems,
    h("div.row", submit, cancel),
  );

  function showAddress() {
    for (const text of texts) if (text.value !== parameter(text.name)) text.value = parameter(text.name);
    fill(heading, parameter("edit") ? `Edit ${quoted(parameter("edit"))}` : "New watch");
    fill(submit, parameter("edit") ? "Save" : "Add watch");
    cancel.hidden = !isDrafting();
    automatic.hidden = !parameter("threshold");
    if (parameter("threshold")) showLevel(Number(parameter("threshold")));
    fill(problems);
  }

  function showLevel(value) {
    slider.value = value;
    fill(level, h("b", value.toFixed(2)), !parameter("threshold") && ", automatic");
  }

  function showDraft(draft, preview) {
    redraw(examples, [...draft.examples].map(exampleRow));
    threshold.hidden = !preview;
    if (preview) showLevel(preview.threshold);
  }

  return { element, showAddress, showDraft };
}

function exampleRow([id, found]) {
  const without = () => go(changed({ like: parameters("like").filter((other) => other !== id) }), { replace: true });
  const name = found ? documentLink(id, found.title) : `${id} (deleted)`;
  return h("li.line", h("span", "Like ", name), iconButton("close", `Drop the example ${found?.title || id}`, without));
}

function exampleFinder(lifetime) {
  const [candidates, nextSignal] = [h("ul.examples"), latestOnly(lifetime)];
  const choose = (id) => {
    input.value = "";
    nextSignal();
    fill(candidates);
    input.focus();
    go(withExample(id), { replace: true });
  };
  async function offer(signal) {
    await pause(PAUSE_MS, signal);
    const { hits } = input.value.trim() ? await find("search", { q: input.value, k: CANDIDATES, complete: true }, signal) : { hits: [] };
    const button = ({ id, title }) => h("button.candidate", { type: "button", "data-key": id, onclick: () => choose(id) }, icon("plus"), h("span", title || id));
    redraw(candidates, hits.map((hit) => h("li", button(hit))));
  }
  const input = h("input", {
    placeholder: "Search for a document",
    oninput: () => offer(nextSignal()).catch((error) => showProblem(candidates, error)),
    onkeydown: (event) => event.key === "Enter" && (event.preventDefault(), candidates.querySelector("button")?.focus()),
  });
  return [field("Add an example", input), candidates];
}

async function save() {
  const [{ query, syntax, where, threshold, like, examples }, { watches }] = await Promise.all([readDraft(), get("watches")]);
  const edited = watches.find((watch) => watch.name === parameter("edit"));
  const kept = [...examples.keys()].filter((id) => like.includes(id) || edited?.like.includes(id));
  if (!query && !where && !kept.length) throw new Error("say what to watch for, or add an example or a filter");
  const name = parameter("name").trim() || query || (kept.length ? `Like ${examples.get(kept[0])?.title || kept[0]}` : where);
  if (watches.some((other) => other !== edited && other.name === name)) {
    throw new Error(`there is a watch named ${quoted(name)} already: choose another name`);
  }
  // The server lets a watch name a field that is yet to come. In a form, that is likelier a slip.
  if (where && where !== edited?.where) await find("search/ids", { where, k: 0 });
  const definition = { query, syntax, like: kept, where };
  if (edited) await patch("watches", { ...definition, new_name: name, threshold: threshold ?? "default" }, { name: edited.name });
  else await post("watches", { ...definition, name, where: where || null, threshold });
  toast(edited ? `Saved ${quoted(name)}.` : `Watching for ${quoted(name)} among the documents that come from now on.`);
  go(addressOf("watches"), { replace: true });
}
