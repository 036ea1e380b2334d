// Building the page. A string only ever becomes a text node, so no document can be markup.

/** An element, such as `h("a.button.quiet", { href }, "Open")`. The properties may be left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (value === undefined || value === null) continue;
    if (name.includes("-")) element.setAttribute(name, value);
    // As a property, a handler that happened to return false would cancel its event.
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element[name] = value;
  }
  fill(element, children);
  if (properties.dir === "auto" && element.textContent) element.dir = directionOf(element.textContent);
  return element;
}

const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}]/u;

/** The direction of most of the words. A browser goes by the first, which may be a foreign name. */
function directionOf(text) {
  if (!RIGHT_TO_LEFT.test(text)) return "auto";
  const words = text.match(/\p{L}+/gu) ?? [];
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length ? "rtl" : "ltr";
}

/** Replaces an element's children. Arrays are flattened, and whatever is falsy is left out. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `static/icons.svg#${name}`);
  svg.append(use);
  return svg;
}

/** A button that shows only an icon. */
export const iconButton = (picture, name, onclick, key = name) =>
  h("button.button.quiet.square", { type: "button", ariaLabel: name, title: name, onclick, "data-key": key }, icon(picture));

/** A `<select>` of `[value, text]` pairs. */
export const select = (options, chosen, properties) =>
  h("select", properties, options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));

export const field = (text, control) => h("label.field", h("span", text), control);

/** Redraws a part of the page. The focus goes back to the control with the same `data-key`, or else to the part.
 *
 * A child may be a function that makes it, for when making it moves a control that has the focus.
 */
export function redraw(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  fill(element, children.map((child) => (typeof child === "function" ? child() : child)));
  if (!focused) return element;
  const { key } = focused.dataset;
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  // A part that is now empty may be hidden, and cannot take the focus.
  for (let part = element; part && !part.contains(document.activeElement); part = part.parentElement) {
    if (!part.hasAttribute("tabindex")) part.tabIndex = -1;
    part.focus({ preventScroll: true });
  }
  return element;
}

const drawnFrom = new WeakMap();

/** Redraws only if `data` is not what it was last time, so that what the user is typing stays. */
export function redrawFor(data, element, draw) {
  const state = JSON.stringify(data);
  if (drawnFrom.get(element) !== state) redraw(element, () => draw(data));
  drawnFrom.set(element, state);
  return element;
}

/** Whether a key press is a shortcut for `scope`, and not typing or a command to the browser. */
export function isShortcut(event, scope = null) {
  const typing = event.target.matches("input:not([type=radio], [type=checkbox]), textarea, select");
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  const topmost = [...document.querySelectorAll("dialog[open]")].at(-1) ?? null;
  return !typing && !modified && topmost === scope;
}
