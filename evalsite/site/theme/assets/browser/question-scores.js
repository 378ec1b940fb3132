// How the models did on each question, and the orders that follow from it.

import { answers, questionFilters, setup } from "./page.js";

export const ORDERS = ["hardest", "divisive"];
let scores;

/** The models that count: the ranked, or else all that had the table's questions, but never a withdrawn one. */
export function countedModels() {
  const eligible = answers.models.filter((model) => answers.gradebook.results[model].protocol === setup.protocol && !setup.withdrawn.includes(model));
  const ranked = eligible.filter((model) => setup.ranked.includes(model));
  return { models: ranked.length ? ranked : eligible, areRanked: ranked.length > 0 };
}

/**
 * For each question of the table's protocol, over the counted models that have a grade on it: their number,
 * how many are always `right` and always `wrong`, and the `mean` and `variance` of their means over repeats.
 */
export function questionScores() {
  if (scores) return scores;
  const { marks, protocols, results } = answers.gradebook;
  const { ids, categories } = protocols[setup.protocol];
  const values = Float64Array.from(marks, (mark) => mark.score ?? NaN);
  const verdicts = Uint8Array.from(marks, (mark) => ({ right: 1, wrong: 2, partly: 3 })[answers.verdict(mark)] ?? 0);
  const [models, right, wrong, sums, squares] = Array.from({ length: 5 }, () => new Float64Array(ids.length));
  for (const model of countedModels().models) {
    const { repeats, marks: numbers } = results[model];
    for (let at = 0; at < ids.length; at++) {
      let sum = 0, graded = 0, seen = 0;
      for (let place = at * repeats; place < (at + 1) * repeats; place++) {
        if (!verdicts[numbers[place]]) continue;
        sum += values[numbers[place]];
        seen |= verdicts[numbers[place]];
        graded++;
      }
      if (!graded) continue;
      models[at]++;
      if (seen === 1) right[at]++;
      if (seen === 2) wrong[at]++;
      sums[at] += sum / graded;
      squares[at] += (sum / graded) ** 2;
    }
  }
  const exact = (value) => Math.round(value * 1e11) / 1e11; // so that rounding errors break no tie
  scores = ids.map((id, at) => {
    const mean = sums[at] / models[at];
    return { id, category: categories[at], models: models[at], right: right[at], wrong: wrong[at], mean: exact(mean), variance: exact(squares[at] / models[at] - mean ** 2) };
  });
  return scores;
}

/** The questions of the list that a view names. Ties keep the benchmark's order. */
export function orderedQuestions(view) {
  const all = questionScores();
  const graded = answers.positions(setup.protocol, questionFilters(view)).map((at) => all[at]).filter((question) => question.models);
  return view.questions === "hardest"
    ? graded.filter((question) => question.right < question.models).sort((a, b) => a.mean - b.mean)
    : graded.filter((question) => question.variance > 1e-9).sort((a, b) => b.variance - a.variance);
}
