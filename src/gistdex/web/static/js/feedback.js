// Telling the user what is going on: problems, empty places, progress and brief messages.

import { UNREACHABLE } from "./api.js";
import { status } from "./collection.js";
import { fill, h, icon } from "./dom.js";
import { capitalised, number, percent } from "./format.js";

const TOAST_MS = 8000;
const toasts = document.querySelector("#toasts");

/** Nothing, for a request that the page itself has given up. */
export function problem(error) {
  if (error.name === "AbortError") return null;
  const selector = error.status === UNREACHABLE ? "p.problem.unanswered" : "p.problem";
  return h(selector, { role: "alert" }, icon("alert"), h("span", capitalised(error.message)));
}

// Once the server answers, the view asks again, and no part of the page goes on saying that it does not.
addEventListener("statuschange", () => {
  const outdated = status.problem ? [] : document.querySelectorAll(".unanswered");
  for (const shown of outdated) shown.replaceWith(h("p.note", "That did not reach the server, which answers again now."));
  if (outdated.length) dispatchEvent(new Event("retry"));
});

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

/** One that offers to undo stays until it is dismissed, or until the next one comes. */
export function toast(message, undo) {
  const dismiss = () => shown.remove();
  const onclick = attempt(() => (dismiss(), undo()));
  const close = h("button", { ariaLabel: "Dismiss", onclick: dismiss }, icon("close"));
  const shown = h("div.toast", h("span", message), undo && [h("button", { onclick }, "Undo"), close]);
  fill(toasts, shown);
  if (!undo) setTimeout(dismiss, TOAST_MS);
}

/** A modal dialog makes the rest of the page inert, so toasts have to move into it and back. */
export const showToastsIn = (parent) => toasts.parentNode !== parent && parent.append(toasts);

/** An event handler whose failure is shown, in `place` or else as a toast.
 *
 * It ignores events until it has finished, so a double click on a slow connection counts once.
 */
export function attempt(action, place) {
  let isRunning = false;
  return async (event) => {
    if (event?.type === "submit") event.preventDefault();
    if (isRunning) return;
    const control = event?.submitter ?? event?.currentTarget;
    isRunning = true;
    control?.classList?.add("waiting");
    if (place) fill(place);
    try {
      await action(event);
    } catch (error) {
      if (place) showProblem(place, error);
      else if (error.name !== "AbortError") toast(capitalised(error.message));
    } finally {
      isRunning = false;
      control?.classList?.remove("waiting");
    }
  };
}

/** `job` has the keys of a job of the server: `stage`, `done` and `total`. */
export function progressBar(label, { stage, done, total } = {}) {
  const bar = h("progress", { ariaLabel: label, value: total ? done / total : null });
  const amount = total ? percent(done / total) : done > 0 && number(done);
  return h("div.working", h("p", h("span", capitalised(stage || label)), h("span", amount)), bar);
}

/** Awaits a request, with the progress of its job in `place` meanwhile. */
export async function whileWorking(name, place, label, request) {
  const draw = () => status.jobs[name]?.running && fill(place, progressBar(label, status.jobs[name]));
  fill(place, progressBar(label));
  addEventListener("statuschange", draw);
  try {
    return await request;
  } finally {
    removeEventListener("statuschange", draw);
    fill(place);
  }
}
