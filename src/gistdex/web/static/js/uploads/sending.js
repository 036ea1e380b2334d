// Sending an upload's files. It goes on in any view, since it belongs to the page.

import { post, postForm } from "../api.js";
import { info } from "../collection.js";

const [FILES_IN_A_REQUEST, BYTES_IN_A_REQUEST] = [200, 8_000_000];
const ROOM_FOR_HEADERS = 0.95;

/** By upload id, what this page has yet to send. The window gets `sendingchange` as that goes on. */
export const transfers = new Map();

const tell = () => dispatchEvent(new Event("sendingchange"));

const bytesOf = (files) => files.reduce((sum, { file }) => sum + file.size + 1, 0);

export const largestFile = () => info.server.largest_request * ROOM_FOR_HEADERS;

/** With `replaces`, the files take the place of that source. */
export async function upload(files, replaces = null) {
  if (!files.length) throw new Error("there are no files in that");
  const { id } = await post("uploads", { files: files.map(({ name }) => name), replaces });
  scrollTo(0, 0);
  await send(id, files);
}

/** Storing starts by itself once all have arrived. Otherwise the upload's card says what is missing. */
export async function send(id, files) {
  const fits = ({ file }) => file.size <= largestFile();
  const tooLarge = files.filter((one) => !fits(one)).map(({ name }) => name);
  const transfer = { left: files.filter(fits), tooLarge, done: 0, total: bytesOf(files.filter(fits)), stop: new AbortController() };
  transfers.set(id, transfer);
  tell();
  try {
    while (transfer.left.length) await sendBatch(id, transfer);
    await post("uploads/store", { if_complete: true }, { id });
  } catch (error) {
    transfer.error = error;
  }
  transfer.stop = null;
  tell();
}

/** Requests are small, so that a break in the connection loses little. */
async function sendBatch(id, transfer) {
  const limit = Math.min(BYTES_IN_A_REQUEST, largestFile() / 2);
  const batch = transfer.left.slice(0, FILES_IN_A_REQUEST);
  while (batch.length > 1 && bytesOf(batch) > limit) batch.pop();
  const [form, before] = [new FormData(), transfer.done];
  for (const { file, name } of batch) form.append("files", file, encodeURIComponent(name));
  const onProgress = (share) => {
    transfer.done = before + share * bytesOf(batch);
    tell();
  };
  await postForm("uploads/files", { id }, form, onProgress, transfer.stop.signal);
  onProgress(1);
  transfer.left.splice(0, batch.length);
}

addEventListener("beforeunload", (event) => [...transfers.values()].some(({ stop }) => stop) && event.preventDefault());
