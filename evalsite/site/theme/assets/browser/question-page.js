// One question: its text and key, how each model did on it, and their answers.

import { element, fill } from "../transcripts/dom.js";
import { gradeTable, pageOfAnswers, unrankedNote } from "./answer-list.js";
import { answers, benchmark, cards, link, OUTCOME_FILTERS, questionFilters, say, setup, step, without, words } from "./page.js";
import { basis, tally } from "./question-list.js";
import { countedModels, orderedQuestions, questionScores } from "./question-scores.js";

/** Previous and next links through the list that the reader came from, or through the questions that pass the other filters. */
function neighbours(view) {
  const kept = without(view, "id", "page");
  const listed = view.questions ? orderedQuestions(view).map((question) => question.id) : answers.questionIds(kept);
  const isListed = listed.includes(view.id);
  const [ids, base] = isListed ? [listed, kept] : [answers.questionIds({}), {}];
  const at = ids.indexOf(view.id);
  const to = (place) => ids[place] !== undefined && { ...base, id: ids[place] };
  return () => [
    step(to(at - 1), "prev", words.previous_question),
    element("b", {}, say("place", { place: at + 1, total: ids.length })),
    step(to(at + 1), "next", words.next_question),
  ];
}

function everyModel(view, all) {
  const counted = new Set(countedModels().models);
  const base = { questions: view.questions, ...questionFilters(view), id: view.id };
  const entry = ([model, repeats]) => {
    const isShown = model === view.model;
    return element("li", {},
      link(isShown ? base : { ...base, model }, isShown ? { "aria-current": "true" } : {},
        element("span", {}, cards.names.get(model), !counted.has(model) && element("small", {}, words.uncounted)),
        repeats.map((answer) => cards.verdict(answer.mark))));
  };
  const scores = questionScores().find((question) => question.id === view.id);
  return element("div", { class: "panel answer-others" },
    element("header", {}, element("div", {}, element("h3", {}, words.others), scores?.models && element("small", {}, basis())), scores?.models && tally(scores, view.questions)),
    element("ul", {}, [...Map.groupBy(all, (answer) => answer.model)].map(entry)));
}

export function questionPage(view) {
  const { id, model } = view;
  const all = answers.find({ id }).answers;
  const { found, heading, hasText, why, pager } = pageOfAnswers(view);
  const title = fill(setup.words.transcript.question, { id });
  const own = all.find((answer) => (model ? answer.model === model : answer.protocol === setup.protocol)) ?? all[0];
  const isNarrowed = ["model", "repeat", ...OUTCOME_FILTERS].some((name) => view[name]);

  async function content() {
    const { transcript, problem } = await benchmark.question(id, own.protocol, found.answers);
    const panels = hasText ? await benchmark.panels(found.answers, transcript ?? {}) : found.total && gradeTable(found.answers);
    const asked = element("article", { class: "panel example question-alone" }, cards.question(own, transcript), answers.index && !found.total && problem);
    const listed = [element("div", { class: "answer-count" }, element("h3", {}, heading), element("div", { class: "answer-pager" }, pager())), panels];
    const others = everyModel(view, all);
    // A link to one answer should open on that answer.
    return [asked, isNarrowed ? [listed, others] : [others, listed, element("div", { class: "answer-pager" }, pager())]];
  }

  const leftOut = own.mark.status === "not_evaluable" && !answers.index && element("p", { class: "answer-note" }, benchmark.whyNoText(own));
  return { title, heading: title, pager: neighbours(view), notes: [unrankedNote(model), why, leftOut], content };
}
