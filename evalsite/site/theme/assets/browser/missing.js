// Why an address leads to no answer: what it names is not in this release, or has another name.

import { TAG } from "../transcripts/answers.js";
import { element } from "../transcripts/dom.js";
import { filterOf } from "./filters.js";
import { answers, cards, OUTCOME_FILTERS, say, setup, words } from "./page.js";
import { ORDERS } from "./question-scores.js";

export const reason = (...text) => element("p", { class: "answer-reason" }, text);
const elsewhere = (text) => reason(text, " ", element("a", { href: `${setup.top}${setup.releases}` }, words.releases));

/** The view with a renamed model's current id, and a note if it was renamed. */
export function followRename(view) {
  const model = !answers.models.includes(view.model) && new Map(setup.formerly).get(view.model);
  if (!model) return { view };
  const name = cards.names.get(model) ?? new Map(setup.absentModels).get(model);
  return { view: { ...view, model }, renamed: reason(say("renamed", { former: view.model, model: name })) };
}

/** Explains that a model is missing. A private model gets the same message as an unknown one. */
function missingModel({ model }) {
  if (!model || answers.models.includes(model)) return null;
  const name = new Map(setup.absentModels).get(model);
  return elsewhere(name ? say("no_result", { model: name }) : say("no_model", { model }));
}

function missingQuestion({ id, model }) {
  if (!id) return null;
  const { protocols, results } = answers.gradebook;
  if (!Object.values(protocols).some((list) => list.ids.includes(id))) {
    return setup.closed ? reason(words.numbered) : elsewhere(say("no_question", { id }));
  }
  const isAsked = !answers.models.includes(model) || protocols[results[model].protocol].ids.includes(id);
  return !isAsked && reason(say("not_asked", { model: cards.names.get(model), id }));
}

function missingRepeat({ repeat, model }) {
  const models = answers.models.includes(model) ? [model] : answers.models;
  const most = Math.max(0, ...models.map((each) => answers.gradebook.results[each].repeats));
  return repeat && !(/^(0|[1-9]\d*)$/.test(repeat) && repeat < most) && reason(say("no_repeat", { count: most }));
}

function missingChoice([name, value]) {
  if (!["category", "group", ...OUTCOME_FILTERS].includes(name) && !name.startsWith(TAG)) return null;
  const { title, choices } = filterOf(name);
  return !choices.has(value) && elsewhere(say("no_choice", { filter: title, value }));
}

/** Explains what the view names and this release lacks. Empty if nothing is missing. */
export function missingReasons(view) {
  const missingOrder = view.questions && !ORDERS.includes(view.questions) && reason(say("no_order", { value: view.questions }));
  return [missingModel(view), missingQuestion(view), missingRepeat(view), ...Object.entries(view).map(missingChoice), missingOrder].filter(Boolean);
}
