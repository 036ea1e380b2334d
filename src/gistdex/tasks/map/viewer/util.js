// What the viewer's modules share.

export const GREY = "#a9afb8";

export function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
export const counted = (n) => `${n.toLocaleString("en")} document${n === 1 ? "" : "s"}`;
