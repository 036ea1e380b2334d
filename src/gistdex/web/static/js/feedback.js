// Telling the user what is going on: problems, empty places, progress and brief messages.

import { get } from "./api.js";
import { fill, h, icon } from "./dom.js";
import { capitalised, number, percent } from "./format.js";

const TOAST_MS = 8000;
const UNDO_MS = 60_000;
const POLL_MS = 300;

/** Nothing, for a request that the page itself has given up. */
export function problem(error) {
  if (error.name === "AbortError") return null;
  return h("p.problem", { role: "alert" }, icon("alert"), h("span", capitalised(error.message)));
}

export function showProblem(place, error) {
  const shown = problem(error);
  if (shown) fill(place, shown);
}

export const blank = (picture, heading, ...more) =>
  h("div.blank", h("span.badge", icon(picture)), h("h2", heading), more);

/** A bar beside a figure, which it only illustrates. */
export function shareBar(share) {
  const bar = h("i.share");
  bar.style.setProperty("--share", `${share * 100}%`);
  return bar;
}

export function toast(message, undo) {
  const dismiss = () => shown.remove();
  const onclick = attempt(() => (dismiss(), undo()));
  const close = h("button", { ariaLabel: "Dismiss", onclick: dismiss }, icon("close"));
  const shown = h("div.toast", h("span", message), undo && [h("button", { onclick }, "Undo"), close]);
  fill(document.querySelector("#toasts"), shown);
  setTimeout(dismiss, undo ? UNDO_MS : TOAST_MS);
}

/** An event handler whose failure is shown, in `place` or else as a toast. */
export const attempt = (action, place) => async (event) => {
  if (event?.type === "submit") event.preventDefault();
  if (place) fill(place);
  try {
    await action(event);
  } catch (error) {
    if (place) showProblem(place, error);
    else if (error.name !== "AbortError") toast(capitalised(error.message));
  }
};

/** Draws a bar in `place` until `signal` aborts or the job ends, and returns the job. */
export async function follow(name, place, label, signal, { toItsEnd = false } = {}) {
  const [bar, stage, amount] = [h("progress", { ariaLabel: label }), h("span", label), h("span")];
  fill(place, h("div.working", h("p", stage, amount), bar));
  while (!signal.aborted) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const job = signal.aborted ? null : (await get("jobs"))[name];
    if (job?.running) {
      stage.textContent = job.stage || label;
      amount.textContent = job.total ? percent(job.done / job.total) : job.done ? number(job.done) : "";
      if (job.total) bar.value = job.done / job.total;
      else bar.removeAttribute("value");
    } else if (toItsEnd) return job;
  }
  return null;
}

/** Awaits a request, with the progress of its job in `place` meanwhile. */
export async function whileWorking(name, place, label, request) {
  const finished = new AbortController();
  follow(name, place, label, finished.signal).catch(() => {}); // The request reports failures.
  try {
    return await request;
  } finally {
    finished.abort();
    fill(place);
  }
}
