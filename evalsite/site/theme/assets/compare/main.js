// The comparison of two models: the choice of a pair, the headline, and the reader's place.
import { addressOf, chosenPair, followAddress, go, openLists, remember, remembered } from "./address.js";
import { showFacts } from "./facts.js";
import { differenceText, intervalText, showForest, whyNotCompared } from "./forest.js";
import { files, index, load, page, problem, say, scaleText, words } from "./page.js";
import { setPair, showLists } from "./questions.js";
import { element } from "../transcripts/dom.js";

const models = new Map(index.models.map((model) => [model.id, model]));
const pickers = document.querySelector(".pickers");
const selects = [...pickers.querySelectorAll("select")];
const result = page.querySelector(".upshot");
const details = page.querySelector(".paired");
let shownPair;

// Goes to another pair. Open lists stay open, and `kept` says which of their filters stay.
function choose(pair, kept) {
  go(addressOf(pair, [...openLists()].map(([key, view]) => [key, kept(view)])));
}

function showProblems(...sentences) {
  shownPair = null;
  details.hidden = true;
  result.replaceChildren(...sentences.map(problem));
}

// A table's line in the comparison. It has `paired` only if both models are ranked there.
function lineOf(table, sides, comparisons) {
  const standings = sides.map((side) => side.standings[table.path]);
  const against = comparisons.tables[table.path];
  const at = against ? against.models.indexOf(sides[1].id) : -1;
  if (at < 0) return { table, standings };
  const [difference, low, high] = [against.difference[at], against.low[at], against.high[at]];
  const winner = against.differs[at] ? sides[difference > 0 ? 0 : 1] : null;
  return { table, standings, paired: { difference, low, high }, winner };
}

function headline(lines, sides) {
  const lead = lines.find((line) => line.table.path === index.lead);
  const [a, b] = sides.map(({ name }, at) => {
    const extent = lead.standings[at]?.withdrawn;
    return extent ? words.notice[`claim_${extent}`].replace("{claim}", () => name) : name;
  });
  const title = lead.winner
    ? say("headline_ahead", { winner: lead.winner === sides[0] ? a : b, loser: lead.winner === sides[0] ? b : a })
    : say(lead.paired ? "headline_close" : "headline_none", { a, b });
  const detail = lead.paired
    ? say("headline_detail", { difference: differenceText(lead), interval: intervalText(lead), scale: scaleText(lead.table.scale) })
    : whyNotCompared(lead, sides).join(" · ");
  const benchmarks = lines.filter((line) => line.paired && line.table.questions);
  const won = (winner) => benchmarks.filter((line) => line.winner === winner).length;
  return [
    element("p", { class: "eyebrow" }, lead.table.title),
    element("h2", {}, title),
    element("p", {}, detail),
    benchmarks.length > 1 ? element("p", {}, say("tally", { a: won(sides[0]), b: won(sides[1]), close: won(null) })) : "",
  ];
}

async function show() {
  const names = chosenPair();
  const wanted = JSON.stringify(names);
  if (wanted === shownPair) return showLists();
  const pair = names.map((name) => models.get(name));
  selects.forEach((select, at) => (select.selectedIndex = index.models.indexOf(pair[at]) + 1));
  const unknown = names.filter((name) => !models.has(name));
  if (unknown.length) return showProblems(...unknown.map((model) => say("unknown", { model })));
  if (pair[0] === pair[1]) return showProblems(say("same"));

  shownPair = null;
  const paths = [pair[0].comparisons, ...pair.map((model) => model.standings)];
  const contents = await Promise.all(paths.map((path) => load(path))).catch((error) => error);
  if (wanted !== JSON.stringify(chosenPair())) return; // the reader has chosen again meanwhile
  if (contents instanceof Error) return showProblems(contents.message);

  const [comparisons, ...standings] = contents;
  const sides = pair.map((model, at) => ({ ...model, key: "ab"[at], letter: "AB"[at], standings: standings[at] }));
  const lines = index.tables.map((table) => lineOf(table, sides, comparisons));
  shownPair = wanted;
  result.replaceChildren(...headline(lines, sides));
  page.querySelector(".download").href = files + pair[0].comparisons;
  showForest(lines, sides);
  showFacts(sides);
  setPair(lines.filter((line) => line.table.questions), sides);
  details.hidden = false;
  await showLists();
}

// Restores the scroll position after the data has loaded, which is too late for the browser to do it.
async function showAndScroll() {
  const { scrolled } = remembered();
  await show();
  if (scrolled !== undefined) return scrollTo(0, scrolled);
  const opened = (selector) => [...page.querySelectorAll(selector)].at(-1);
  const place = document.getElementById(location.hash.slice(1)) ?? opened(".question-list > [open]") ?? opened(".parting .panel > [open]");
  place?.scrollIntoView();
}

selects.forEach((select, at) => {
  select.append(element("option", { disabled: "" }, say("choose")));
  select.append(...index.models.map((model) => element("option", {}, model.name)));
  select.addEventListener("change", () => choose(chosenPair().with(at, index.models[select.selectedIndex - 1].id), ({ category }) => ({ category })));
});
pickers.querySelector(".swap").addEventListener("click", () =>
  choose(chosenPair().reverse(), (view) => ({ ...view, higher: { a: "b", b: "a" }[view.higher] ?? view.higher })));
pickers.hidden = false;
followAddress(show);
addEventListener("popstate", showAndScroll);
await showAndScroll();
addEventListener("scrollend", () => remember({ scrolled: scrollY }));
