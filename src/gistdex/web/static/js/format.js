// Numbers, sizes and times, as people read them.

export const number = (n) => n.toLocaleString("en");

export const counted = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

/** A first word that may be the name of a file or a field is left as it is. */
export const capitalised = (text) => text.replace(/^[a-z](?=[a-z]*(?: |$))/, (first) => first.toUpperCase());

export function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}

export function ago(time) {
  const minutes = (Date.now() - new Date(time)) / 60_000;
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${Math.floor(minutes)} min ago`;
  if (minutes < 24 * 60) return `${counted(Math.floor(minutes / 60), "hour")} ago`;
  return new Date(time).toLocaleDateString("en", { dateStyle: "medium" });
}

/** Any value that a field can hold. */
export function valueText(value) {
  if (Array.isArray(value)) return value.map(valueText).join(", ");
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

export const quoted = (text) => `“${text}”`;

export const listed = (items, type = "conjunction") => new Intl.ListFormat("en", { type }).format(items);

const FLAG_OR_COMMAND = /(?:^|[\s(])--[a-z]|\bgistdex (?:index|label|learn|search|watch|delete|export)\b/;

/** The library words its remedies for the command line. Those clauses are of no use in a page. */
export function inPageWords(message) {
  const [first, ...rest] = message.replace(/ \([^()]*--[a-z][^()]*\)/g, "").split(/(?=[:;] |, or )/);
  const advice = rest.findIndex((clause) => FLAG_OR_COMMAND.test(clause));
  return first + (advice < 0 ? rest : rest.slice(0, advice)).join("");
}
