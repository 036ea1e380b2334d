// Calls to the server. One that fails throws an Error with a message fit to show.

const TOKEN = "gistdex-token";

export const keepToken = (token) => localStorage.setItem(TOKEN, token);

async function call(method, path, { query = {}, body, signal }) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  const headers = {};
  if (localStorage.getItem(TOKEN)) headers.authorization = `Bearer ${localStorage.getItem(TOKEN)}`;
  if (body && !(body instanceof FormData)) {
    headers["content-type"] = "application/json";
    body = JSON.stringify(body);
  }
  let response;
  try {
    const address = `api/${path}${pairs.length ? "?" : ""}${new URLSearchParams(pairs)}`;
    response = await fetch(address, { method, headers, body, signal });
  } catch (error) {
    throw signal?.aborted ? error : new Error("the server does not answer: check that it is running");
  }
  if (response.ok) return response;
  const { message } = await response.json().catch(() => ({}));
  const error = new Error(message ?? `the server failed (${response.status}): see its log`);
  throw Object.assign(error, { status: response.status });
}

export async function get(path, query, signal) {
  const answer = await (await call("GET", path, { query, signal })).json();
  signal?.throwIfAborted();
  return answer;
}

export const post = async (path, body) => (await call("POST", path, { body })).json();

export const remove = async (path, query) => (await call("DELETE", path, { query })).json();

/** A plain link would not carry the token. */
export async function download(path, query, name) {
  const href = URL.createObjectURL(await (await call("GET", path, { query })).blob());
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
