// The hardest questions, and those on which the models differ most.

import { excerpt } from "../transcripts/benchmark.js";
import { element, fill } from "../transcripts/dom.js";
import { scaleEnds } from "./answer-list.js";
import { reason } from "./missing.js";
import { answers, benchmark, cards, count, link, paging, questionFilters, say, setup, shownScore, words } from "./page.js";
import { countedModels, orderedQuestions } from "./question-scores.js";

const LENGTH = 20;

/** How the counted models did on a question: a sentence, a bar, and any figure that the sentence does not tell. */
export function tally({ models, right, wrong, mean, variance }, order) {
  const isRating = setup.scale.factor !== 100;
  const mixed = models - right - wrong;
  const share = (kind, size) => size && element("i", { class: kind, style: `flex-grow: ${size}` });
  const { low, high } = setup.scale;
  const details = [
    isRating ? say("over_models", { count: models }) : mixed && [say("mixed", { count: mixed }), say("mean_is", { score: shownScore(mean) })],
    order === "divisive" && (isRating || mixed) && say("spread", { score: shownScore(Math.sqrt(variance)) }),
  ].flat().filter(Boolean);
  return element("div", { class: "tally" },
    element("b", {}, isRating ? say("rated", { score: shownScore(mean), ...scaleEnds() }) : say("got_it", { right, count: models })),
    element("span", { class: "shares", "aria-hidden": "true" },
      isRating ? [share("rating", (100 * (mean - low)) / (high - low)), share("", (100 * (high - mean)) / (high - low))] : [share("right", right), share("partly", mixed), share("wrong", wrong)]),
    details.length && element("small", {}, details.join(" · ")));
}

/** A note on which results the counts and the order of questions rest on. */
export function basis() {
  const { models, areRanked } = countedModels();
  const others = answers.models.length - models.length;
  const hasRepeats = models.some((model) => answers.gradebook.results[model].repeats > 1);
  return [say(areRanked ? "over_ranked" : "over_unranked", { count: models.length }), hasRepeats && words.over_repeats, others && say("not_counted", { count: others })]
    .filter(Boolean).join(words.space);
}

async function snippet(id) {
  const { transcript, problem } = await benchmark.question(id, setup.protocol);
  return transcript ? element("div", { class: "question-excerpt" }, excerpt(transcript)) : problem;
}

async function row(view, question, place) {
  const { id, category } = question;
  return element("li", {},
    element("span", { class: "place" }, count(place)),
    element("div", {},
      element("p", { class: "caption" },
        link({ questions: view.questions, ...questionFilters(view), id }, {}, fill(setup.words.transcript.question, { id })),
        cards.category(category, "span", { class: "tag" })),
      answers.index && (await snippet(id))),
    tally(question, view.questions));
}

export function questionList(view) {
  const order = view.questions;
  const title = words[order];
  const { length: models } = countedModels().models;
  if (models < (order === "divisive" ? 2 : 1)) return { title, heading: models ? words.needs_two : words.needs_one };
  const questions = orderedQuestions(view);
  const { start, span, pager } = paging(view, questions.length, LENGTH);
  const rows = () => Promise.all(questions.slice(start, start + LENGTH).map((question, at) => row(view, question, start + at + 1)));
  return {
    title,
    pager,
    heading: questions.length ? say("listing", { ...span, count: questions.length }) : words[`none_${order}`],
    notes: [
      element("p", { class: "answer-note" }, words[`order_${order}`], words.space, basis()),
      !answers.index && reason(setup.withoutText, " ", words.grades_only),
    ],
    content: async () => questions.length && element("ol", { class: "panel question-ranks" }, await rows()),
  };
}
