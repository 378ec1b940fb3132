// The answers that pass the filters, with their counts and their mean.

import { element } from "../transcripts/dom.js";
import { verdictTitles } from "./filters.js";
import { reason } from "./missing.js";
import { answers, benchmark, cards, count, link, OUTCOME_FILTERS, paging, questionFilters, say, setup, shownScore, without, words } from "./page.js";

const [CARDS, ROWS] = [10, 50]; // on a page

function counts(view, { byMark }) {
  const totals = { right: 0, partly: 0, wrong: 0, ungraded: 0 };
  answers.gradebook.marks.forEach((mark, number) => (totals[answers.verdict(mark) ?? "ungraded"] += byMark[number]));
  const titles = { ...verdictTitles(), ungraded: words.not_graded };
  return Object.entries(totals).filter(([, total]) => total).map(([outcome, total]) => {
    // A label may be named like a verdict, such as "right", and `outcome` would then match both.
    const narrowed = { ...without(view, "page"), outcome };
    const isExact = !view.outcome && answers.gradebook.marks.every((mark) => mark.label !== outcome || answers.verdict(mark) === outcome);
    const content = [titles[outcome], " ", element("b", {}, count(total))];
    return isExact ? link(narrowed, { class: outcome }, content) : element("span", { class: outcome }, content);
  });
}

/** The score that the tables give for these answers, where categories have weights in it. */
function weightedScore(view) {
  if (view.repeat || Object.keys(questionFilters(view)).some((name) => name !== "group")) return null;
  return setup.weightedScores.find(([model, group]) => model === view.model && group === (view.group ?? null))?.[2];
}

function summary(view, found) {
  const mean = found.mean !== null && !OUTCOME_FILTERS.some((name) => view[name]) && shownScore(found.mean);
  const weighted = mean && weightedScore(view);
  const scale = setup.scale.factor === 100 ? words.of_100 : say("of_scale", scaleEnds());
  const figure = (kind, title, value) => element("span", { class: kind }, title, " ", element("b", {}, value), scale);
  const isWeighted = weighted && weighted !== mean;
  return [
    element("p", { class: "answer-summary" },
      counts(view, found),
      mean && figure("mean", setup.scale.factor === 100 ? words.mean : words.mean_rating, mean),
      isWeighted && figure("weighted", words.weighted, weighted)),
    isWeighted && element("p", { class: "answer-note" }, words.weighted_why, " ", element("a", { href: setup.method }, words.method)),
  ];
}

export const scaleEnds = ({ low, high, factor } = setup.scale) => ({ low: low * factor, high: high * factor });

export function unrankedNote(model) {
  const why = new Map(setup.unranked).get(model);
  return why && element("p", { class: "answer-note" }, say("unranked_why", { model: cards.names.get(model), reason: why }));
}

function gradeRow(answer) {
  const { model, id, repeat, category, mark } = answer;
  return element("tr", {},
    element("th", { scope: "row" }, link({ id }, {}, id), cards.category(category, "small")),
    element("td", {}, cards.names.get(model), answers.gradebook.results[model].repeats > 1 && element("small", {}, `${words.repeat} ${repeat + 1}`)),
    element("td", {}, element("div", {}, cards.verdict(mark), cards.outcomeTags(mark), benchmark.exampleLink(answer))));
}

/** The compact list for answers that have no text to show. */
export const gradeTable = (found) =>
  element("div", { class: "panel" },
    element("table", { class: "grade-table" },
      element("thead", {}, element("tr", {}, [words.question, words.model, words.outcome].map((title) => element("th", { scope: "col" }, title)))),
      element("tbody", {}, found.map(gradeRow))));

/** One page of the answers that a view asks for: cards, or rows if none of them can have text. */
export function pageOfAnswers(view) {
  const hasText = view.model ? answers.hasFiles(view.model) : Boolean(answers.index);
  const length = hasText ? CARDS : ROWS;
  const page = paging(view, answers.find(view, 0, 0).total, length);
  const found = answers.find(view, page.start, length);
  const heading = found.total > 1 ? say("showing", page.span) : found.total ? words.single : words.nothing;
  const [first] = found.answers;
  const why = !hasText && first && reason(benchmark.whyUnpublished({ model: view.model, id: view.id }), " ", words.grades_only);
  return { found, heading, hasText, why, pager: page.pager };
}

export function answerList(view) {
  const { found, heading, hasText, why, pager } = pageOfAnswers(view);
  return {
    heading,
    pager,
    notes: found.total && [summary(view, found), unrankedNote(view.model), why],
    content: () => found.total && (hasText ? benchmark.panels(found.answers) : gradeTable(found.answers)),
  };
}
