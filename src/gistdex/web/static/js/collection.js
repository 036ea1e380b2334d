// What the page knows of the index, as of the last time that it asked.

import { get } from "./api.js";
import { fill, h } from "./dom.js";
import { counted } from "./format.js";

export let info;

export const canWrite = () => !info.server.read_only;

export const isSharded = () => Boolean(info.shards);

export const canWatch = () => canWrite() && !isSharded();

/** The fields whose values may be few enough to count or to colour by. */
export const categories = () =>
  Object.keys(info.types).filter((name) => /^(text|list|number)/.test(info.types[name]));

export async function refreshInfo() {
  info = await get("info");
  fill(
    document.querySelector("#collection"),
    h("b", info.server.name),
    h("span", counted(info.documents, "document")),
    info.server.read_only && h("span.chip", "read-only"),
  );
}
