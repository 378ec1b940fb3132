// What the comparison's modules share: the page's data and words, and ways to write numbers and load files.
import { element, fill } from "../transcripts/dom.js";
import { load as loadJson } from "../transcripts/load.js";

export const page = document.querySelector(".comparison");
export const { root, files } = page.dataset;
export const index = JSON.parse(page.dataset.index);
export const words = JSON.parse(page.dataset.words);

export const say = (key, values = {}) => fill(words.pair[key], values);

export const badge = (side) => element("span", { class: `badge side-${side.key}` }, side.letter);
export const problem = (text) => element("p", { class: "problem", role: "alert" }, text);

// Formats a number. It is passed as a string so that its decimal digits are rounded, as on the other pages.
export const decimal = (value, digits, signDisplay = "negative") =>
  new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits, signDisplay })
    .format(String(value))
    .replace("-", "−");

export const brief = (value, { decimals }) => decimal(value, Number.isInteger(value) ? 0 : decimals);
export const scaleText = (scale) => say("interval", { low: brief(scale.low * scale.factor, scale), high: brief(scale.high * scale.factor, scale) });

const loaded = new Map();

// Loads a file once. A failure rejects with a message for the reader, and is not cached.
export function load(path, fetching = () => loadJson(files + path)) {
  if (!loaded.has(path)) {
    const content = fetching().catch((error) => {
      loaded.delete(path);
      throw new Error(say("failed", { file: error.message }));
    });
    loaded.set(path, content);
  }
  return loaded.get(path);
}
