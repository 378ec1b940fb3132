// The questions on which two models part. A benchmark's gradebook is loaded when it is opened.
import { badge, decimal, element, load, page, root, say, words } from "./compare-page.js";
import { whyNotCompared } from "./compare-forest.js";

const PAGE_SIZE = 10;
const ROUNDING_ERROR = 1e-9;
const panel = page.querySelector(".parting .panel");
const count = (number) => decimal(number, 0);

// A model's mean over its repeats of one question, or null if the question is left out.
function answerTo(at, sheet, gradebook) {
  const marks = sheet.marks.slice(at * sheet.repeats, (at + 1) * sheet.repeats).map((mark) => gradebook.marks[mark]);
  if (marks.some((mark) => mark.score === null)) return null;
  const score = marks.reduce((sum, mark) => sum + mark.score, 0) / marks.length;
  return { score, failures: [...new Set(marks.map((mark) => mark.status))].filter((status) => status !== "ok") };
}

// Widest gap first. `higher` is the side that scored higher, or null.
// A closed set's questions are numbered, also where it was still open when its gradebook was frozen.
function questionsOf(gradebook, sides, { closed }) {
  const results = new Map(Object.entries(gradebook.results));
  const sheets = sides.map((side) => results.get(side.id));
  const { ids, categories } = gradebook.protocols[sheets[0].protocol];
  return ids
    .map((id, at) => ({ id: closed ? String(at + 1) : id, category: categories[at], answers: sheets.map((sheet) => answerTo(at, sheet, gradebook)) }))
    .filter(({ answers }) => answers.every(Boolean))
    .map((question) => {
      const gap = question.answers[0].score - question.answers[1].score;
      return { ...question, gap: Math.abs(gap), higher: Math.abs(gap) < ROUNDING_ERROR ? null : sides[gap > 0 ? 0 : 1] };
    })
    .sort((one, other) => other.gap - one.gap);
}

const column = (...content) => element("th", { scope: "col" }, ...content);
const tableOf = (className, headings, rows) =>
  element("table", { className }, element("thead", {}, element("tr", {}, ...headings)), element("tbody", {}, ...rows));

class Parting {
  constructor({ table, standings }, sides, questions) {
    Object.assign(this, { standings, sides, questions, scale: table.scale, source: table.questions });
    this.titles = new Map(this.source.categories);
    this.lists = element("div", { className: "question-lists" });
  }

  content() {
    if (!this.questions.some((question) => question.higher)) return [element("p", {}, say("identical"))];
    const names = this.titles.size > 1 ? [null, ...this.titles.keys()] : [null];
    const [a, b] = this.sides.map((side) => column(say("higher", { model: side.letter })));
    const headings = [column(say("category")), a, column(say("level")), b];
    this.counts = tableOf("counts", headings, names.map((name) => this.countRow(name)));
    this.counts.querySelector("button").click();
    return [element("div", { className: "counts-frame" }, this.counts), this.note(), this.lists];
  }

  countRow(category) {
    const within = this.questions.filter((question) => category === null || question.category === category);
    const button = element("button", { type: "button" }, category === null ? say("all_categories") : this.titles.get(category));
    button.addEventListener("click", () => {
      for (const other of this.counts.querySelectorAll("button")) other.ariaPressed = other === button;
      this.lists.replaceChildren(...this.sides.map((side) => this.list(side, within)));
    });
    const cells = [this.sides[0], null, this.sides[1]].map((side) => {
      const number = within.filter((question) => question.higher === side).length;
      const cell = element("td", { className: side ? `side-${side.key}` : "" }, count(number));
      cell.style.setProperty("--share", `${(100 * number) / (within.length || 1)}%`);
      return cell;
    });
    return element("tr", {}, element("th", { scope: "row" }, button), ...cells);
  }

  note() {
    const { closed, examples } = this.source;
    const isLinked = this.standings.every((standing) => standing.browsable);
    const link = !isLinked && examples && element("a", { href: root + examples }, say("examples"));
    return element("p", { className: "facts" }, say(closed ? "closed" : isLinked ? "linked" : "unpublished"), link);
  }

  list(side, within) {
    const questions = within.filter((question) => question.higher === side);
    const title = element("h3", {}, badge(side), say("higher", { model: side.name }));
    if (!questions.length) return element("div", {}, title, element("p", { className: "facts" }, say("nothing")));
    const table = tableOf("question-list", [column(say("question")), ...this.sides.map((each) => column(badge(each)))], []);
    const position = element("span", { role: "status" });
    let first = 0;
    const turn = (step) => {
      first += step;
      const last = Math.min(first + PAGE_SIZE, questions.length);
      table.tBodies[0].replaceChildren(...questions.slice(first, last).map((question) => this.questionRow(question)));
      position.textContent = say("page", { first: count(first + 1), last: count(last), count: count(questions.length) });
      previous.disabled = first === 0;
      next.disabled = last === questions.length;
    };
    const previous = element("button", { type: "button", onclick: () => turn(-PAGE_SIZE) }, say("previous"));
    const next = element("button", { type: "button", onclick: () => turn(PAGE_SIZE) }, say("next"));
    turn(0);
    const pager = questions.length > PAGE_SIZE && element("p", { className: "paging" }, previous, position, next);
    return element("div", {}, title, table, pager);
  }

  questionRow(question) {
    const name = this.source.closed ? say("ordinal", { id: question.id }) : question.id;
    const category = this.titles.size > 1 && element("small", {}, this.titles.get(question.category));
    const cells = this.sides.map((side, at) => {
      const { score, failures } = question.answers[at];
      const { factor, decimals, isPercent } = this.scale;
      const text = decimal(score * factor, Number.isInteger(score * factor) ? 0 : decimals) + (isPercent ? "%" : "");
      const address = `${root}${this.source.browser}?${new URLSearchParams({ model: side.id, id: question.id })}`;
      const shown = this.standings[at].browsable
        ? element("a", { href: address, ariaLabel: say("answer", { score: text, model: side.name, question: name }) }, text)
        : text;
      return element("td", {}, shown, ...failures.map((status) => element("small", {}, words.status[status])));
    });
    return element("tr", {}, element("th", { scope: "row" }, element("bdi", {}, name), category), ...cells);
  }
}

function fold(line, sides, open) {
  const { title, questions: source } = line.table;
  const body = element("div", { className: "parted" });
  const made = element("details", { id: source.anchor, open }, element("summary", {}, title), body);
  if (!line.paired) {
    made.firstChild.append(" ", element("small", {}, say("none")));
    body.append(...whyNotCompared(line, sides).map((why) => element("p", {}, why)));
    return made;
  }
  made.addEventListener("toggle", async () => {
    if (!made.open) return;
    body.replaceChildren(say("loading"));
    const gradebook = await load(source.grades).catch((error) => error);
    if (gradebook instanceof Error) body.replaceChildren(element("p", { className: "problem", role: "alert" }, gradebook.message));
    else body.replaceChildren(...new Parting(line, sides, questionsOf(gradebook, sides, source)).content());
  });
  return made;
}

// What was open stays open for the next pair.
export function showParting(lines, sides) {
  const open = new Set([location.hash.slice(1), ...[...panel.querySelectorAll("[open]")].map((each) => each.id)]);
  panel.replaceChildren(...lines.map((line) => fold(line, sides, open.has(line.table.questions.anchor))));
}
