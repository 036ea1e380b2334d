// Asking for the server's token.

import { fill, h } from "./dom.js";
import { attempt, blank } from "./feedback.js";
import { remember } from "./storage.js";

/** `start` rejects with the status 401 if the token is wrong. */
export function askForToken(root, start) {
  const input = h("input", { type: "password", ariaLabel: "Token", required: true });
  const problems = h("div");
  const onsubmit = attempt(async () => {
    remember("token", input.value.replace(/[^!-~]/g, "")); // A header can hold nothing else.
    await start().catch((error) => {
      throw error.status === 401 ? new Error("that is not this server's token") : error;
    });
  }, problems);
  const form = h("form.row", { onsubmit }, input, h("button.button.primary", "Sign in"));
  const hint = h("p", "Whoever started the server can give it to you.");
  fill(root, blank("lock", "This collection needs a token", hint, form, problems));
  input.focus();
}
