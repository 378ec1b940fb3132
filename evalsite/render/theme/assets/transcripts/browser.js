// The page of all answers. Its state is its address.

import { failure, openBenchmark } from "./benchmark.js";
import { linkTo } from "./card.js";
import { element, fill, filled } from "./dom.js";

const PAGE_LENGTH = 10;
const FILTERS = ["model", "category", "outcome", "id", "repeat"];

const browser = document.getElementById("answer-browser");
const form = browser.querySelector("form");
const heading = browser.querySelector(".answer-count h2");
const list = browser.querySelector(".answer-list");
let benchmark, setup, words, cards, answers;
let visits = 0;

const field = (name) => document.getElementById(`filter-${name}`);
const option = ([value, title]) => element("option", { value }, title);
const number = (value) => value.toLocaleString("en");

function replace(selector, content) {
  for (const node of browser.querySelectorAll(selector)) {
    node.replaceChildren();
    filled(node, {}, [content()]);
  }
}

function offerFilters() {
  const { marks, protocols } = answers.gradebook;
  const present = new Set(marks.flatMap((mark) => answers.outcomes(mark)));
  const verdicts = setup.scale.factor === 100
    ? { right: words.right, wrong: words.wrong, partly: words.partly }
    : { right: words.highest, wrong: words.lowest, partly: words.between };
  const labels = new Set(marks.map((mark) => mark.label).filter((label) => label && !Object.hasOwn(setup.words.status, label)));
  const offered = (entries) => entries.filter(([value]) => present.has(value)).map(option);
  const group = (label, options) => options.length && element("optgroup", { label }, options);
  const categories = new Set(Object.values(protocols).flatMap((protocol) => protocol.categories));
  filled(field("model"), {}, answers.models.map((model) => option([model, cards.names.get(model)])));
  filled(field("category"), {}, [...categories].map((name) => option([name, cards.categories.get(name) ?? name])));
  filled(field("outcome"), {}, [
    offered(Object.entries(verdicts)),
    group(words.labels, offered([...labels].map((label) => [label, cards.label(label)]))),
    group(words.statuses, offered(Object.entries(setup.words.status))),
  ]);
  form.hidden = false;
}

function showFilters(filters) {
  for (const control of form.elements) {
    const value = filters[control.name];
    // An address may name what this release lacks. The reader should see what is being asked for.
    if (control.options && ![...control.options].some((each) => each.value === value)) control.append(option([value, value]));
    control.value = value;
  }
}

function pager(filters, page, pages) {
  const step = (to, rel, text) => (to >= 1 && to <= pages ? linkTo({ ...filters, page: to }, { rel }, text) : element("span", {}, text));
  return pages > 1 && [step(page - 1, "prev", words.previous), element("b", {}, `${number(page)} / ${number(pages)}`), step(page + 1, "next", words.next)];
}

function others({ id, model: shown }) {
  const byModel = Map.groupBy(answers.find({ id }).answers, (answer) => answer.model);
  const entry = ([model, repeats]) =>
    element("li", {}, linkTo({ model, id }, model === shown ? { "aria-current": "true" } : {},
      element("span", {}, cards.names.get(model)), repeats.map((answer) => cards.verdict(answer.mark))));
  return byModel.size > 1 && element("div", { class: "panel" }, element("h3", {}, words.others), element("ul", {}, [...byModel].map(entry)));
}

async function show() {
  const visit = ++visits;
  const query = new URLSearchParams(location.search);
  const filters = { ...Object.fromEntries(FILTERS.map((name) => [name, ""])), ...Object.fromEntries(query) };
  const { total } = answers.find(filters, 0, 0);
  const pages = Math.ceil(total / PAGE_LENGTH);
  const page = Math.max(1, Math.min(pages, parseInt(query.get("page")) || 1));
  const start = (page - 1) * PAGE_LENGTH;
  const found = answers.find(filters, start, PAGE_LENGTH).answers;

  showFilters(filters);
  const shown = { first: number(start + 1), last: number(start + found.length), total: number(total) };
  heading.textContent = total > 1 ? fill(words.showing, shown) : total ? words.single : words.nothing;
  replace(".pager", () => pager(filters, page, pages));
  replace(".answer-others", () => filters.id && others(filters));
  list.setAttribute("aria-busy", "true");
  const panels = await benchmark.panels(found);
  if (visit !== visits) return; // the reader has moved on
  list.replaceChildren(...panels);
  list.removeAttribute("aria-busy");
}

function go(address) {
  if (address !== location.href) history.pushState(null, "", address);
  show();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("change", () => go(linkTo(Object.fromEntries(new FormData(form)), {}).href));
browser.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-filters]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.href);
  heading.focus({ preventScroll: true });
  if (form.getBoundingClientRect().top < 0) form.scrollIntoView();
});

browser.querySelector(".without-script").remove();
heading.hidden = false;
try {
  benchmark = await openBenchmark();
  ({ setup, cards, answers } = benchmark);
  words = setup.words.browser;
  offerFilters();
  addEventListener("popstate", show);
  await show();
} catch (error) {
  heading.hidden = true;
  replace(".answer-notices", () => failure(error, browser.dataset.missing));
}
