// What all parts of the browser share: its benchmark, its words, and links between its views.

import { TAG } from "../transcripts/answers.js";
import { failure, openBenchmark } from "../transcripts/benchmark.js";
import { element, fill } from "../transcripts/dom.js";

export const browser = document.getElementById("answer-browser");
export const part = (selector) => browser.querySelector(selector);

part(".without-script").remove();
part(".answer-count h2").hidden = false;
/** The page's benchmark. Undefined if it could not be loaded, which the page then says. */
export const benchmark = await openBenchmark().catch((error) => {
  part(".answer-count").replaceWith(failure(error, browser.dataset.missing));
});
export const { setup, answers, cards, words } = benchmark ?? {};

export const count = (value) => value.toLocaleString("en");

/** Looks up a wording and fills it in. `count` chooses between the plural forms `one` and `other`. */
export function say(name, values = {}) {
  const entry = words[name];
  const wording = typeof entry === "string" ? entry : entry[values.count === 1 ? "one" : "other"];
  return fill(wording, Object.fromEntries(Object.entries(values).map(([key, value]) => [key, typeof value === "number" ? count(value) : value])));
}

/** Formats a mean of scores as the tables do, rounding halves up. */
export function shownScore(mean) {
  const decimals = setup.scale.factor === 100 ? 1 : 2;
  const format = new Intl.NumberFormat("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals, useGrouping: false });
  return format.format((mean * setup.scale.factor).toFixed(11));
}

const QUESTION_FILTERS = ["category", "group"];
export const OUTCOME_FILTERS = ["outcome", "status", "label"];
const PARAMETERS = ["questions", "model", ...QUESTION_FILTERS, ...OUTCOME_FILTERS, "id", "repeat", "page"];

const only = (view, keeps) => Object.fromEntries(Object.entries(view).filter(([name, value]) => value && keeps(name)));
/** A view is the known, non-empty query parameters of the page's address. */
export const viewOf = (parameters) => only(parameters, (name) => PARAMETERS.includes(name) || name.startsWith(TAG));
export const without = (view, ...names) => only(view, (name) => !names.includes(name));
export const questionFilters = (view) => only(view, (name) => QUESTION_FILTERS.includes(name) || name.startsWith(TAG));

export function addressOf(view) {
  const query = String(new URLSearchParams(viewOf(view)));
  return query ? `?${query}` : location.pathname;
}

export const link = (view, attributes, ...children) => element("a", { href: addressOf(view), "data-filters": "", ...attributes }, children);

/** A link to the view before or after, or its text alone if there is none. */
export const step = (view, rel, text) => (view ? link(view, { rel }, text) : element("span", {}, text));

/** The range of `total` items that a view's `page` shows, and a function that builds its pager. */
export function paging(view, total, length) {
  const pages = Math.ceil(total / length);
  const page = Math.max(1, Math.min(pages, parseInt(view.page) || 1));
  const to = (number) => number >= 1 && number <= pages && { ...view, page: number };
  const start = (page - 1) * length;
  return {
    start,
    span: { first: start + 1, last: Math.min(start + length, total), total },
    pager: () => pages > 1 && [step(to(page - 1), "prev", words.previous), element("b", {}, `${count(page)} / ${count(pages)}`), step(to(page + 1), "next", words.next)],
  };
}
