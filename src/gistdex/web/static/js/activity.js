// The strip above every view: uploads, the server's long jobs, and a break in the connection.
//
// The server holds all of this, so it is the same in every view and after a reload.

import { UNREACHABLE, coalesced, get, remove } from "./api.js";
import { canWrite, status } from "./collection.js";
import { fill, h, iconButton, redrawFor } from "./dom.js";
import { attempt, problem, progressBar } from "./feedback.js";
import { inPageWords, listed } from "./format.js";
import { uploadCard } from "./uploads/card.js";

const JOBS = {
  upload: { doing: "Adding documents" },
  learn: { doing: "Learning", done: "Learned. Search now uses the new model." },
  language: { doing: "Changing the language", done: "The language has been changed." },
};

/** The first documents change the view, which must not take the focus from a question about the rest. */
export const isAnsweringUpload = () => Boolean(document.activeElement.closest("#activity form"));

export function showActivity(lifetime) {
  const [connection, restart, uploads] = [h("div"), h("div"), h("div.uploads")];
  const jobs = Object.fromEntries(Object.keys(JOBS).map((name) => [name, h("div")]));
  const strip = fill(document.querySelector("#activity"), connection, restart, uploads, Object.values(jobs));
  const cards = new Map();
  let [shownRevisions, last] = ["{}", status];

  const drawUploads = coalesced(async () => {
    const revisions = JSON.stringify(status.uploads);
    if (revisions === shownRevisions) return;
    const all = (await get("uploads", {}, lifetime)).uploads;
    for (const [id, card] of cards) {
      if (all.some((upload) => upload.id === id)) continue;
      card.element.remove();
      cards.delete(id);
    }
    for (const upload of all) {
      if (!cards.has(upload.id)) uploads.prepend(cards.set(upload.id, uploadCard()).get(upload.id).element);
      cards.get(upload.id).update(upload);
    }
    shownRevisions = revisions;
  });

  /** A server forgets its jobs and uploads when it restarts, so the page has to say what was lost. */
  function noteRestart() {
    const dropped = Object.keys(JOBS).filter((name) => last.jobs[name]?.running && !last.jobs[name].automatic);
    if ([...cards.values()].some((card) => card.isOpen()) && !dropped.includes("upload")) dropped.push("upload");
    if (!dropped.length) return;
    const message = `The server restarted while ${listed(dropped.map((name) => JOBS[name].doing.toLowerCase()))}. That may not have finished, so start it again.`;
    fill(restart, h("section.card.line", problem({ message }), iconButton("close", "Dismiss", () => fill(restart))));
  }

  function draw() {
    if (status.instance !== last.instance) noteRestart();
    last = status;
    redrawFor(connectionProblem(), connection, (message) => message && problem({ message }));
    for (const [name, place] of Object.entries(jobs)) redrawFor(status.jobs[name] ?? null, place, (job) => job && jobCard(name, job));
    drawUploads().catch(() => {}); // The next status tries again.
  }

  addEventListener("statuschange", draw, { signal: lifetime });
  addEventListener("sendingchange", () => cards.forEach((card) => card.update()), { signal: lifetime });
  lifetime.addEventListener("abort", () => fill(strip));
  draw();
}

function connectionProblem() {
  if (!status.problem) return null;
  const isOffline = status.problem.status === UNREACHABLE;
  return isOffline ? "The server does not answer. The page carries on when it is back." : status.problem.message;
}

function jobCard(name, job) {
  const { doing, done } = JOBS[name];
  if (job.running) return h("section.card", progressBar(doing, job));
  if (!job.error && (!done || job.automatic)) return null;
  const message = job.error ? problem({ message: `${doing} failed: ${inPageWords(job.error)}` }) : h("p.done", { role: "status" }, done);
  return h("section.card.line", message, canWrite() && iconButton("close", "Dismiss", attempt(() => remove("jobs", { name }))));
}
