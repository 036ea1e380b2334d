// What the browser remembers. Apps that are mounted under different paths of one site keep apart.

const keyOf = (name) => `gistdex ${new URL("./", location).pathname} ${name}`;

export const recall = (name) => JSON.parse(localStorage.getItem(keyOf(name)));

export const forget = (name) => localStorage.removeItem(keyOf(name));

/** Returns false if the browser has no room for it. */
export function remember(name, value) {
  try {
    localStorage.setItem(keyOf(name), JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}
