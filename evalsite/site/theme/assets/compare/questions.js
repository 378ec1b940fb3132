// The questions on which two models differ: a collapsible list for each benchmark, with its counts by category.
import { addressWith, go, openLists, remember, remembered } from "./address.js";
import { whyNotCompared } from "./forest.js";
import { QuestionList } from "./list.js";
import { decimal, load, page, problem, root, say, words } from "./page.js";
import { openBenchmark } from "../transcripts/benchmark.js";
import { element, hasModifierKey, replace } from "../transcripts/dom.js";

const ROUNDING_ERROR = 1e-9;
const HIGHER = ["a", "same", "b"];
const panel = page.querySelector(".parting .panel");
let sections = [];

/** The questions that count, widest gap first. Each side has its `answers`, and their mean `score`. */
function questionsOf({ answers }, sides) {
  const [ofA, ofB] = sides.map((side) => Map.groupBy(answers.find({ model: side.id, status: "graded" }).answers, (answer) => answer.id));
  const averaged = (repeats) => ({ answers: repeats, score: repeats.reduce((sum, { mark }) => sum + mark.score, 0) / repeats.length });
  return [...ofA.keys()]
    .filter((id) => ofB.has(id))
    .map((id) => {
      const [a, b] = [ofA, ofB].map((side) => averaged(side.get(id)));
      const steps = Math.round((a.score - b.score) / ROUNDING_ERROR);
      return { id, category: a.answers[0].category, sides: [a, b], gap: Math.abs(steps), higher: HIGHER[1 - Math.sign(steps)] };
    })
    .sort((one, other) => other.gap - one.gap);
}

const matching = (questions, { category, higher }) =>
  questions.filter((each) => (!category || each.category === category) && (higher ? each.higher === higher : each.gap));

/** The content of an open section: the counts by category, and the list of questions behind any content warning. */
class Differences {
  constructor(table, sides, benchmark) {
    Object.assign(this, { sides, benchmark, source: table.questions, questions: questionsOf(benchmark, sides) });
    this.titles = benchmark.cards.categories;
    this.list = new QuestionList(table, sides, benchmark);
    this.heading = element("h3", { tabindex: "-1" });
    this.links = [];
    const { note, key } = this.source;
    this.warning = note && benchmark.setup.index
      && element("details", { class: "content-note" }, element("summary", {}, note, " ", element("u", {}, words.showAnyway)), this.list.element);
    if (this.warning) {
      this.warning.open = Boolean(remembered().pastNote?.includes(key));
      this.warning.addEventListener("toggle", () => {
        const others = (remembered().pastNote ?? []).filter((each) => each !== key);
        remember({ pastNote: this.warning.open ? [...others, key] : others });
        this.show(this.view);
      });
    }
    this.content = [this.counts(), this.heading, this.whyNoText(), this.warning || this.list.element];
  }

  counts() {
    const link = (view, text, attributes) => {
      const made = element("a", { href: "", ...attributes }, text);
      this.links.push([made, view]);
      return made;
    };
    const row = ([category, title, questions]) => {
      const cells = HIGHER.map((higher) => {
        const number = matching(questions, { higher }).length;
        const text = decimal(number, 0);
        const label = { "aria-label": `${title}, ${this.listTitle(higher)}: ${text}` };
        const cell = element("td", { class: `side-${higher}` }, number ? link({ category, higher }, text, label) : text);
        cell.style.setProperty("--share", `${(100 * number) / (questions.length || 1)}%`);
        return cell;
      });
      return element("tr", {}, element("th", { scope: "row" }, link({ category, higher: "" }, title)), cells);
    };
    const byCategory = Map.groupBy(this.questions, (question) => question.category);
    const categories = [...this.titles].map(([name, title]) => [name, title, byCategory.get(name) ?? []]);
    const [a, b] = this.sides.map((side) => say("higher", { model: side.letter }));
    const headings = [say("counts"), a, say("level"), b].map((text) => element("th", { scope: "col" }, text));
    const rows = [["", say("all_categories"), this.questions], ...(categories.length > 1 ? categories : [])].map(row);
    return element("div", { class: "counts-frame" },
      element("table", { class: "counts" }, element("thead", {}, element("tr", {}, headings)), element("tbody", {}, rows)));
  }

  listTitle(higher) {
    const side = this.sides.find((each) => each.key === higher);
    return side ? say("higher", { model: side.name }) : say(higher === "same" ? "level" : "differing");
  }

  whyNoText() {
    const { index, withoutText, closed } = this.benchmark.setup;
    const { examples } = this.source;
    return !index && element("p", { class: "why-no-text" },
      withoutText, closed && ` ${say("closed")}`, examples && [" ", element("a", { href: root + examples }, say("examples"))]);
  }

  async show(given) {
    const view = (this.view = { ...given, higher: HIGHER.includes(given.higher) ? given.higher : "" });
    for (const [link, target] of this.links) {
      link.href = addressWith(this.source.key, target);
      link.ariaCurrent = target.category === view.category && target.higher === view.higher ? "true" : null;
    }
    const questions = matching(this.questions, view);
    const category = view.category && ` · ${this.titles.get(view.category) ?? view.category}`;
    const count = say(questions.length === 1 ? "one_question" : "questions", { count: decimal(questions.length, 0) });
    this.heading.replaceChildren(element("span", {}, this.listTitle(view.higher), category), " ", element("small", {}, count));
    if (!this.warning || this.warning.open) await this.list.show(questions, view);
  }
}

/** One benchmark's collapsible section, which loads its answers when it is first opened. */
class BenchmarkSection {
  constructor(line, sides) {
    Object.assign(this, { line, sides, source: line.table.questions });
    this.body = element("div", { class: "parted" }, !line.paired && whyNotCompared(line, sides).map((why) => element("p", {}, why)));
    const summary = element("summary", {}, line.table.title, !line.paired && [" ", element("small", {}, say("none"))]);
    this.element = element("details", { id: this.source.anchor }, summary, this.body);
    this.element.addEventListener("toggle", () => {
      const { key } = this.source;
      if (this.element.isConnected && this.element.open !== openLists().has(key)) go(addressWith(key, this.element.open && {}));
    });
    this.body.addEventListener("click", async (event) => {
      const link = event.target.closest(":is(.counts, .paging) a");
      if (!link || hasModifierKey(event)) return;
      event.preventDefault();
      const shown = go(link.href);
      this.differences.heading.focus({ preventScroll: true });
      await shown;
      const { top } = this.differences.heading.getBoundingClientRect();
      if (top < innerHeight / 8 || top > innerHeight - 200) this.differences.heading.scrollIntoView();
    });
  }

  async show() {
    const { key, browser } = this.source;
    this.element.open = openLists().has(key);
    if (!this.element.open || !this.line.paired) return;
    if (!this.differences) {
      this.body.replaceChildren(say("loading"));
      const benchmark = await load(browser, () => openBenchmark(root + browser)).catch((error) => error);
      if (benchmark instanceof Error) return this.body.replaceChildren(problem(benchmark.message));
      this.differences ??= new Differences(this.line.table, this.sides, benchmark);
      replace(this.body, this.differences.content);
    }
    const view = openLists().get(key); // the reader may have moved on meanwhile
    if (view) await this.differences.show(view);
  }
}

export function setPair(lines, sides) {
  sections = lines.map((line) => new BenchmarkSection(line, sides));
  panel.replaceChildren(...sections.map((section) => section.element));
}

/** Opens, closes and fills the lists as the address says. */
export const showLists = () => Promise.all(sections.map((section) => section.show()));
