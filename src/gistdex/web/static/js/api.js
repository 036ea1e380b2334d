// Calls to the server. One that fails throws an Error with a message fit to show, and a `status`.
//
// The window gets the event `written` after each change, and `unauthorized` if the token is refused.

import { inPageWords } from "./format.js";
import { recall } from "./storage.js";

export const UNREACHABLE = 0;
const FROM_A_PROXY = [502, 504];
const MESSAGES = {
  [UNREACHABLE]: "the server does not answer: check your connection",
  401: "the server needs its token: sign in again",
  413: "that is more than the server takes at once",
};

function addressOf(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  return `api/${path}${pairs.length ? "?" : ""}${new URLSearchParams(pairs)}`;
}

const credentials = () => (recall("token") ? { authorization: `Bearer ${recall("token")}` } : {});

function failure(answered, body) {
  const status = FROM_A_PROXY.includes(answered) ? UNREACHABLE : answered;
  if (status === 401) dispatchEvent(new Event("unauthorized"));
  const message = MESSAGES[status] ?? body?.message ?? `the server failed (${status}): see its log`;
  return Object.assign(new Error(inPageWords(message)), { status });
}

async function call(method, path, { query, body, signal, read = (response) => response.json() }) {
  const headers = { ...credentials(), ...(body && { "content-type": "application/json" }) };
  const unreachable = () => Promise.reject(signal?.aborted ? signal.reason : failure(UNREACHABLE));
  const request = { method, headers, body: JSON.stringify(body), signal };
  const response = await fetch(addressOf(path, query), request).catch(unreachable);
  if (!response.ok) throw failure(response.status, await response.json().catch(() => null));
  const answer = await read(response).catch(unreachable);
  signal?.throwIfAborted();
  return answer;
}

async function write(method, path, options) {
  const answer = await call(method, path, options);
  dispatchEvent(new Event("written"));
  return answer;
}

export const get = (path, query, signal) => call("GET", path, { query, signal });

/** Posts a search, or a list of them, since pasted text can be too long for a URL. */
export function find(path, asked, signal) {
  const given = (search) => Object.fromEntries(Object.entries(search).filter(([, value]) => value !== null));
  return call("POST", path, { body: Array.isArray(asked) ? asked.map(given) : given(asked), signal });
}

export const post = (path, body, query) => write("POST", path, { body, query });

export const patch = (path, body, query) => write("PATCH", path, { body, query });

export const remove = (path, query) => write("DELETE", path, { query });

/** Null if no document has the id. */
export async function getDocument(id, signal) {
  const { documents } = await get("documents", { id, skip_missing: true }, signal);
  return documents[0] ?? null;
}

/** Posts a form. Unlike `fetch`, XMLHttpRequest can tell `onProgress` what share has been sent. */
export function postForm(path, query, form, onProgress, signal) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest();
    request.open("POST", addressOf(path, query));
    request.responseType = "json";
    for (const header of Object.entries(credentials())) request.setRequestHeader(...header);
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onloadend = () => {
      if (request.status === 204) resolve();
      else reject(signal.aborted ? signal.reason : failure(request.status, request.response));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(form);
  });
}

/** A plain link would not carry the token. */
export async function download(path, name, query) {
  const href = URL.createObjectURL(await call("GET", path, { query, read: (response) => response.blob() }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** Gives signals of which each aborts the one before, so that a slow answer never wins. */
export function latestOnly(lifetime = new AbortController().signal) {
  let last;
  return () => {
    last?.abort();
    last = new AbortController();
    return AbortSignal.any([last.signal, lifetime]);
  };
}

/** Runs a task one call at a time. Calls that come meanwhile are answered by a single further run. */
export function coalesced(task) {
  let running, next;
  const run = () => {
    if (running) return (next ??= running.catch(() => {}).then(() => ((next = null), run())));
    return (running = task().finally(() => (running = null)));
  };
  return run;
}

/** Resolves after a pause, unless `signal` has aborted by then. */
export async function pause(milliseconds, signal) {
  await new Promise((resolve) => setTimeout(resolve, milliseconds));
  signal?.throwIfAborted();
}
