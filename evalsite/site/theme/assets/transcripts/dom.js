// DOM helpers for the answer browser and the comparison. Text only ever becomes a text node.

const UNSHOWABLE = /[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Replaces control characters with visible signs, as on the pages that are rendered at build time. */
function visible(text) {
  const sign = (found) => (found < " " ? String.fromCharCode(0x2400 + found.charCodeAt(0)) : "\ufffd");
  return text.replaceAll("\r\n", "\n").replace(UNSHOWABLE, sign);
}

/** Gives a node its attributes and children. Children may be nested in lists, and any that are empty, false or missing are left out. */
export function filled(node, attributes, ...children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

export const element = (name, attributes = {}, ...children) => filled(document.createElement(name), attributes, children);

/** Replaces a node's children, which are given as for `filled`. */
export function replace(node, ...children) {
  node.replaceChildren();
  return filled(node, {}, children);
}

export const tag = (kind, text) => element("span", { class: `tag ${kind}` }, text);

/** Whether a click on a link is for the browser to handle, such as one that opens a new tab. */
export const hasModifierKey = (event) => event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;

export const isWebAddress = (text) => /^https?:\/\/\S+$/.test(text) && URL.canParse(text);

export const outsideLink = (href, ...children) => element("a", { href, rel: "nofollow noopener noreferrer" }, children);

/** Fills in `{name}`s in one pass, so that braces in the values stay as they are. */
export const fill = (wording, values) => wording.replace(/\{(\w+)\}/g, (_, name) => values[name]);
