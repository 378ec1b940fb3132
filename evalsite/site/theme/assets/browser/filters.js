// The form of filters, and a chip to remove each one that is in force.

import { groupsIn, TAG } from "../transcripts/answers.js";
import { element, filled, replace } from "../transcripts/dom.js";
import { answers, cards, count, link, OUTCOME_FILTERS, part, say, setup, without, words } from "./page.js";

const form = part(".answer-filters");
const option = ([value, title]) => element("option", { value }, title);
let filters; // by parameter: its `title`, and its `choices` as a Map from value to title
let shown; // the view

export const verdictTitles = () =>
  setup.scale.factor === 100
    ? { right: words.right, wrong: words.wrong, partly: words.partly }
    : { right: words.highest, wrong: words.lowest, partly: words.between };

function outcomeGroups() {
  const statuses = { ...setup.words.status, counted_wrong: words.counted_wrong, ungraded: words.not_graded };
  const verdicts = verdictTitles();
  const labels = answers.gradebook.marks.map((mark) => mark.label).filter((label) => label && ![statuses, verdicts].some((each) => Object.hasOwn(each, label)));
  return {
    verdicts: Object.entries(verdicts),
    labels: [...new Set(labels)].map((label) => [label, cards.label(label)]),
    statuses: Object.entries(statuses),
    others: [["graded", words.graded], ["ok", words.ok]],
  };
}

/** Every filter, by parameter. Choices come from the gradebook, since setup.json has titles only for what has a score. */
function knownFilters() {
  const lists = Object.values(answers.gradebook.protocols);
  const titled = (values, titles) => {
    const [present, known] = [new Set(values), new Map(titles)];
    return new Map([...known.keys(), ...present].filter((value) => value && present.has(value)).map((value) => [value, known.get(value) ?? value]));
  };
  const outcomes = new Map(Object.values(outcomeGroups()).flat());
  const tags = [...new Set(lists.flatMap((list) => Object.keys(list.tags ?? {})))].map((tag) => {
    const [, title = tag, titles] = setup.tags.find(([name]) => name === tag) ?? [];
    return [TAG + tag, { title, choices: titled(lists.flatMap((list) => list.tags?.[tag] ?? []), titles) }];
  });
  return new Map([
    ["model", { title: words.model, choices: titled(answers.models, cards.names) }],
    ["group", { title: words.group, choices: titled(lists.flatMap((list) => groupsIn(list.scoring.tree)).map((group) => group.name), setup.groups) }],
    ["category", { title: words.category, choices: titled(lists.flatMap((list) => list.categories), cards.categories) }],
    ...tags,
    ...OUTCOME_FILTERS.map((name) => [name, { title: words.outcome, choices: outcomes }]),
    ["id", { title: words.id }],
    ["repeat", { title: words.repeat }],
  ]);
}

/** A filter's `title` and any `choices`. A tag that the benchmark lacks has none to choose from. */
export function filterOf(name) {
  filters ??= knownFilters();
  return filters.get(name) ?? { title: name.slice(TAG.length), choices: new Map() };
}

function outcomeOptions() {
  const present = new Set(answers.gradebook.marks.flatMap((mark) => answers.outcomes(mark)));
  const { verdicts, labels, statuses } = outcomeGroups();
  const offered = (entries) => entries.filter(([value]) => present.has(value)).map(option);
  const group = (label, options) => options.length && element("optgroup", { label }, options);
  return [offered(verdicts), group(words.labels, offered(labels)), group(words.statuses, offered(statuses))];
}

export function offerFilters(go) {
  const field = (name, control, at) => {
    const id = `filter-${name.startsWith(TAG) ? `tag-${at}` : name}`;
    return element("div", {}, element("label", { for: id }, filterOf(name).title), filled(control, { id, name }));
  };
  const select = (name, at) => {
    const options = name === "outcome" ? outcomeOptions() : [...filterOf(name).choices].map(option);
    return options.length && field(name, element("select", {}, option(["", words[`every_${name}`] ?? words.every_value]), options), at);
  };
  filters ??= knownFilters();
  const names = ["model", "group", "category", ...[...filters.keys()].filter((name) => name.startsWith(TAG)), "outcome"];
  replace(form, names.map(select), field("id", element("input", { type: "search", autocomplete: "off" })));
  form.hidden = false;
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("change", ({ target: { name, value } }) => {
    const replaced = name === "outcome" ? OUTCOME_FILTERS : ["id", "model"].includes(name) ? ["repeat"] : [];
    go({ ...without(shown, "page", ...replaced), [name]: value });
  });
}

function chip(view, name) {
  const { title, choices } = filterOf(name);
  const given = view[name];
  const value = name === "repeat" && /^\d+$/.test(given) ? count(Number(given) + 1) : (choices?.get(given) ?? given);
  const attributes = { class: "chip", title: say("remove", { filter: title, value }) };
  return link(without(view, name, "page"), attributes, element("small", {}, title), element("bdi", {}, value));
}

export function showFilters(view) {
  shown = view;
  const isList = Boolean(view.questions) && !view.id;
  const unused = isList ? ["model", "repeat", ...OUTCOME_FILTERS] : []; // a list of questions is over all answers
  for (const control of form.querySelectorAll("select, input")) {
    const value = (control.name === "outcome" ? (view.outcome ?? view.status ?? view.label) : view[control.name]) ?? "";
    control.parentElement.hidden = unused.includes(control.name);
    control.querySelector("[data-asked]")?.remove();
    // An address may name what the form does not offer. The reader should see what is being asked for.
    if (control.options && ![...control.options].some((each) => each.value === value)) {
      control.append(filled(option([value, filterOf(control.name).choices.get(value) ?? value]), { "data-asked": "" }));
    }
    control.value = value;
  }
  const active = Object.keys(without(view, "questions", "page", ...unused));
  replace(part(".active-filters"), active.map((name) => chip(view, name)), active.length > 1 && link({ questions: view.questions }, {}, words.clear));
}
