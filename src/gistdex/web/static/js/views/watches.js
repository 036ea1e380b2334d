// Watches: standing queries, and what they have matched among newly added documents.

import { addressOf, changed, go, parameter } from "../router.js";
import { get, latestOnly, post, remove } from "../api.js";
import { canWrite, info } from "../collection.js";
import { fill, h, icon, redraw } from "../dom.js";
import { attempt, blank, showProblem, toast } from "../feedback.js";
import { ago, counted, number } from "../format.js";
import { documentLink } from "../hits.js";

const REFRESH_MS = 30_000;
const MATCHES_SHOWN = 200;

export function watchesView(root, lifetime) {
  const [list, matches] = [h("div"), h("section.card", { ariaLabel: "Matches" })];
  const nextSignal = latestOnly(lifetime);
  let watches = [];

  async function load() {
    const signal = nextSignal();
    try {
      ({ watches } = await get("watches", {}, signal));
      const chosen = watches.find(({ name }) => name === parameter("watch"));
      const found = await get("matches", { name: chosen?.name, k: MATCHES_SHOWN }, signal);
      const items = watches.map((watch) => watchItem(watch, watch === chosen, load));
      redraw(list, items.length > 0 && h("section.card", h("h2", "Your watches"), h("ul.watches", items)));
      redraw(matches, matchList(found, chosen, watches.length));
    } catch (error) {
      showProblem(matches, error);
    }
  }

  const about = "A watch is a search that keeps running, on every document added after it.";
  const form = canWrite() && newWatchForm(() => watches, load);
  const header = h("header", h("h1", "Watches"), h("p", about));
  fill(root, h("div.page", header, h("div.split.narrow-first", h("div.stack", form, list), matches)));
  const timer = setInterval(() => document.hidden || parameter("doc") || load(), REFRESH_MS);
  lifetime.addEventListener("abort", () => clearInterval(timer));
  let shownAddress;
  return () => shownAddress !== (shownAddress = changed({ doc: "" })) && load();
}

function newWatchForm(existing, onAdded) {
  let like = parameter("like");
  const field = (text, properties) => h("label.field", h("span", text), h("input", properties));
  const problems = h("div");
  const example = h("p.note", like && ["For documents like ", documentLink(like), "."]);
  const onsubmit = attempt(async () => {
    const { query, name, where } = Object.fromEntries(new FormData(form));
    const watch = { name: name.trim() || query.trim() || `like ${like}`, query, like: like ? [like] : [] };
    if (existing().some((other) => other.name === watch.name)) {
      throw new Error(`there is a watch named “${watch.name}” already: choose another name`);
    }
    const added = await post("watches", { ...watch, where: where.trim() || null });
    toast(`Watching. ${number(added.would_match)} of ${counted(info.documents, "document")} so far would match.`);
    form.reset();
    fill(example, (like = ""));
    form.elements.query.required = true;
    go(addressOf("watches"), { replace: true });
    await onAdded();
  }, problems);
  const form = h(
    "form.card.stack",
    { onsubmit, autocomplete: "off" },
    h("h2", "New watch"),
    example,
    field("What to watch for", { name: "query", value: parameter("q"), required: !like }),
    h(
      "div.grid",
      field("Name", { name: "name", placeholder: "optional" }),
      field("Filter", { name: "where", placeholder: "optional" }),
    ),
    problems,
    h("button.button.primary", "Add watch"),
  );
  return form;
}

function watchItem(watch, isChosen, onChange) {
  const { name, query, like, where, threshold } = watch;
  const restore = () => post("watches", { name, query, like, where, threshold }).then(onChange);
  const onclick = attempt(async () => {
    await remove("watches", { name });
    toast(`Removed “${name}”.`, restore);
    await onChange();
  });
  const definition = [query !== name && query, like.length > 0 && `like ${like.join(", ")}`, where];
  const link = { href: changed({ watch: !isChosen && name }), ariaCurrent: isChosen, "data-key": name };
  return h(
    "li",
    h(
      "a",
      link,
      h("b", name),
      h("span", definition.filter(Boolean).join(" · ")),
      h("span", `${counted(watch.would_match, "earlier document")} would match`),
    ),
    canWrite() && h("button.button.quiet.square", { ariaLabel: `Remove ${name}`, onclick }, icon("bin")),
  );
}

function matchList({ matches, total }, chosen, watchCount) {
  if (!watchCount) {
    return blank("bell", "No watches yet", h("p", "Describe what you care about, and new documents on it will be listed here."));
  }
  const heading = h(
    "header",
    h("h2", chosen ? `Matches of “${chosen.name}”` : "New matches"),
    total > 0 && h("span.note", matches.length < total ? `the newest ${matches.length} of ${number(total)}` : number(total)),
    chosen && h("a", { href: changed({ watch: "" }) }, "Show all"),
  );
  const items = matches.map(({ watch, id, title, added }) =>
    h(
      "li",
      documentLink(id, title, { "data-key": `${watch} ${id}` }),
      h("p.details", h("span.chip", icon("bell"), watch), h("time", { dateTime: added }, ago(added))),
    ),
  );
  const waiting = blank("bell", "Nothing yet", h("p", "Matches appear here as documents are added."));
  return [heading, items.length ? h("ul.brief", items) : waiting];
}
