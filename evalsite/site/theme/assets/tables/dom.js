// The toolbar's form, its wording, and shorthands for the tables' scripts.
export const form = document.querySelector(".table-filters");
export const language = document.documentElement.lang;
export const all = (selector, within = document) => [...within.querySelectorAll(selector)];

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const wording = JSON.parse(form.dataset.words);

/** Fills in a wording, as a list of nodes, since its values may be elements. `count` picks the plural. */
export function phrase(key, values = {}) {
  const entry = wording[key];
  const text = typeof entry === "string" ? entry : entry[values.count === 1 ? "one" : "other"];
  return text.split(/\{(\w+)\}/).flatMap((piece, at) => (at % 2 ? values[piece] : piece));
}

export const say = (key, values) => phrase(key, values).join("");
