// Both scores and their paired difference in each table, as a forest plot.
import { badge, decimal, index, page, root, say, scaleText, words } from "./page.js";
import { element, tag } from "../transcripts/dom.js";

const AXIS_ENDS = [1, 2, 5, 10, 15, 20, 30, 40, 50, 60, 80, 100];
const reasons = new Map(index.reasons);
const forest = page.querySelector(".forest");
const plotTitle = forest.querySelector("thead .plot").textContent;

const signed = (value, { table }) => decimal(value, table.scale.decimals, "exceptZero");
export const differenceText = (line) => signed(line.paired.difference, line);
export const intervalText = (line) =>
  say("interval", { low: signed(line.paired.low, line), high: signed(line.paired.high, line) });

export const whyNotCompared = ({ standings }, sides) =>
  sides.flatMap(({ name: model }, at) => {
    if (!standings[at]) return say("no_result", { model });
    return standings[at].rank ? [] : say("unranked", { model, reason: reasons.get(standings[at].reason) });
  });

// A value in hundredths of the table's scale, so that ratings and percentages share an axis.
const hundredths = (value, { scale }) => (100 * value) / ((scale.high - scale.low) * scale.factor);
// The interval excludes zero, but the corrected test finds no winner.
const isUncalled = ({ paired, winner }) => paired && !winner && (paired.low > 0 || paired.high < 0);

function ownCell({ questions }, standing, side) {
  const answers = standing && questions && `${root}${questions.browser}?${new URLSearchParams({ model: side.id })}`;
  const score = answers ? element("a", { href: answers }, standing.score) : (standing?.score ?? "–");
  const cell = element("td", { class: `own side-${side.key}` }, badge(side), element("b", {}, score));
  if (standing?.rank) {
    cell.title = standing.interval;
    cell.append(element("small", {}, say("rank", { range: standing.rank })));
  }
  if (standing?.withdrawn) cell.append(tag("wrong withdrawn", words.notice[`mark_${standing.withdrawn}`]));
  cell.classList.toggle("unplaced", !standing?.rank);
  return cell;
}

function plot({ table, paired }, end) {
  const place = (value) => 50 + (50 * hundredths(value, table)) / end;
  const [whisker, point] = [element("i"), element("b")];
  for (const [side, room] of [["left", place(paired.low)], ["right", 100 - place(paired.high)]]) {
    whisker.style[side] = `${Math.max(room, 0)}%`;
    whisker.classList.toggle(`beyond-${side}`, room < 0);
  }
  point.style.left = `${place(paired.difference)}%`;
  return element("span", { class: "whiskers", "aria-hidden": "true" }, whisker, point);
}

function heading({ table, standings }, sides) {
  const notes = sides.flatMap((side, at) => [
    ...(standings[at]?.origins ?? []).map((origin) => tag("origin", `${side.letter} · ${words.origin[origin]}`)),
    standings[at]?.plainTemplate && tag("origin", `${side.letter} · ${words.plainTemplate}`),
    standings[at]?.selfJudged && tag("warning", `${side.letter} · ${words.selfJudged}`),
  ]);
  const labels = table.labels?.map((label) => tag("warning", label));
  const link = element("a", { href: root + table.link }, table.title);
  const scale = element("span", { class: "scale" }, scaleText(table.scale));
  return element("th", { scope: "row" }, link, " ", scale, labels && element("small", {}, labels, notes));
}

// A benchmark's difference links to the questions that make it up.
function difference(line) {
  const { questions } = line.table;
  const text = differenceText(line);
  return element("b", {}, questions ? element("a", { href: `#${questions.anchor}`, title: say("to_questions") }, text) : text);
}

function row(line, sides, end) {
  const { table, standings, paired, winner } = line;
  const verdict = winner ? say("ahead", { side: winner.letter }) : say(isUncalled(line) ? "uncalled" : paired ? "close" : "none");
  const made = element(
    "tr",
    { class: table.level },
    heading(line, sides),
    sides.map((side, at) => ownCell(table, standings[at], side)),
    paired
      ? element("td", { class: "difference" }, difference(line), element("small", {}, intervalText(line)))
      : element("td", { class: "difference" }, "–"),
    element("td", { class: "plot" }, paired ? plot(line, end) : whyNotCompared(line, sides).map((why) => element("small", {}, why))),
    element("td", { class: "call" }, tag("", verdict)),
  );
  made.dataset.path = table.path;
  made.classList.toggle("part", Boolean(table.isPart));
  made.classList.toggle("alone", Boolean(table.standsAlone));
  if (winner) made.classList.add("called", `side-${winner.key}`);
  return made;
}

// The axis holds every difference and most intervals, so that one small benchmark cannot shrink the rest.
function axisEnd(lines) {
  const compared = lines.filter((line) => line.paired);
  const size = (value, { table }) => Math.abs(hundredths(value, table));
  const reaches = compared.map((line) => Math.max(size(line.paired.low, line), size(line.paired.high, line)));
  const most = reaches.sort((a, b) => a - b)[Math.floor(reaches.length * 0.8)] ?? 0;
  const needed = Math.max(most, ...compared.map((line) => size(line.paired.difference, line)));
  return AXIS_ENDS.find((end) => end >= needed) ?? AXIS_ENDS.at(-1);
}

export function showForest(lines, sides) {
  const end = axisEnd(lines);
  const axis = (...texts) => element("span", { class: "ends" }, texts.map((text) => element("span", {}, text)));
  const plotHeading = forest.querySelector("thead .plot");
  plotHeading.title = plotTitle;
  plotHeading.replaceChildren(axis(say("towards_b"), say("towards_a")), axis(`−${end}%`, "0", `+${end}%`));
  for (const side of sides) {
    forest.querySelector(`thead .side-${side.key}`).replaceChildren(badge(side), element("a", { href: root + side.page }, side.name));
  }
  forest.tBodies[0].replaceChildren(...lines.map((line) => row(line, sides, end)));
  page.querySelector(".uncalled").hidden = !lines.some(isUncalled);
}
