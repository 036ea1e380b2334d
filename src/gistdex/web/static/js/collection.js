// What the page knows of the index and the server. It asks again every second, and after each write.
//
// The window gets the event `statuschange` for each answer, and `indexchange` if any process has
// changed the index, or if the server is back after a break.

import { UNREACHABLE, coalesced, get } from "./api.js";

const [IDLE_MS, BUSY_MS] = [1000, 300];

export let info;
export let status = { jobs: {}, uploads: {} };

export const canWrite = () => !info.server.read_only;

/** The fields of these types, such as "number" or "text". */
export const fieldsOf = (...types) =>
  Object.keys(info.fields).filter((name) => types.includes(typeOf(name)));

export const typeOf = (name) => (Object.hasOwn(info.fields, name) ? info.fields[name].split(":")[0] : "list");

export const sync = coalesced(async () => {
  const before = status;
  try {
    const now = await get("status");
    if (now.version !== before.version) info = await get("info");
    status = now;
  } catch (error) {
    status = { ...before, version: null, problem: error.status !== 401 && error };
    throw error;
  } finally {
    dispatchEvent(new Event("statuschange"));
  }
  if (status.version !== before.version) dispatchEvent(new Event("indexchange"));
});

/** Keeps in step with the server until `lifetime` aborts. A hidden tab does not ask. */
export function followServer(lifetime) {
  let timer;
  const ask = async () => {
    if (!document.hidden) await sync().catch(() => {}); // `status.problem` has it.
    const isBusy = Object.values(status.jobs).some((job) => job.running) && status.problem?.status !== UNREACHABLE;
    clearTimeout(timer);
    if (!lifetime.aborted) timer = setTimeout(ask, isBusy ? BUSY_MS : IDLE_MS);
  };
  for (const type of ["written", "online", "visibilitychange"]) addEventListener(type, ask, { signal: lifetime });
  lifetime.addEventListener("abort", () => clearTimeout(timer));
  timer = setTimeout(ask, IDLE_MS);
}
