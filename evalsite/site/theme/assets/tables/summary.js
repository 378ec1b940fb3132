// What a filtered table says of itself: how many models it shows, and which of them is highest.
import { all, form, language, make, phrase, say } from "./dom.js";

const MOST_NAMED = 3;
const list = (type) => new Intl.ListFormat(language === "en" ? "en-GB" : language, { type });
const countModels = (rows) => new Set(rows.map((row) => row.dataset.model)).size;
const scoreText = (row) => row.querySelector("td.score b")?.textContent;
const score = (row) => Number(scoreText(row));
const gap = language === "zh" ? "" : " ";

/** The nodes of the summary above a filtered table. The highest is named among the `comparable` rows only. */
export function summary(filters, rows, comparable) {
  // A table's own Cost column may hold other numbers than the filter goes by.
  const meaning = filters.applied.some(({ name }) => name === "cost") ? gap + form.elements.cost.title : "";
  const counts = make("span", { className: "count" }, countShown(filters, rows), comparable.length ? meaning : "");
  return [...nameHighest(comparable), counts];
}

export function countShown(filters, rows) {
  const shown = say("shown", { count: countModels(rows.filter((row) => filters.passes(row))), total: countModels(rows) });
  const unknown = rows.filter((row) => filters.unknownFacts(row)?.length);
  if (!unknown.length) return shown;
  const names = new Set(unknown.flatMap((row) => filters.unknownFacts(row)));
  const facts = list("disjunction").format([...names].map((name) => say(`${name}_noun`)));
  return shown + gap + say("unknown", { count: countModels(unknown), facts });
}

/** The nodes of a sentence that names the highest of these rows, and claims no more than their tiers do. */
function nameHighest(rows) {
  const scored = rows.filter((row) => Number.isFinite(score(row)));
  if (!scored.length) return [];
  const top = Math.max(...scored.map(score));
  const highest = scored.filter((row) => score(row) === top);
  const [first] = highest;
  const rank = highest.length === 1 && first.querySelector("td.rank")?.textContent;
  const values = { models: names(highest), count: highest.length, score: scoreText(first), rank };
  const tier = (row) => row.querySelector("td.tier")?.textContent;
  const count = scored.filter((row) => !highest.includes(row) && tier(row) && tier(row) === tier(first)).length;
  return [...phrase(rank ? "highest_ranked" : "highest", values), gap, count ? say("same_tier", { count }) + gap : ""];
}

function names(rows) {
  // A withdrawn result keeps its mark wherever it is named.
  const named = rows.slice(0, MOST_NAMED).map((row) => [
    make("strong", {}, row.querySelector(".model > :first-child").textContent),
    ...all(".model .withdrawn", row).flatMap((mark) => [" ", mark.cloneNode(true)]),
  ]);
  if (rows.length > MOST_NAMED) named.push([say("others", { count: rows.length - MOST_NAMED })]);
  const parts = list("conjunction").formatToParts(named.map((_, at) => `${at}`));
  return parts.flatMap(({ type, value }) => (type === "element" ? named[value] : value.replace("和", " 和 ")));
}
