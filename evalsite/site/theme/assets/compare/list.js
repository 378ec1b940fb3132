// A page of questions with both models' scores. A question opens on their answers, side by side.
import { addressWith, go, openLists } from "./address.js";
import { badge, brief, decimal, problem, root, say, words } from "./page.js";
import { excerpt } from "../transcripts/benchmark.js";
import { element, filled, replace } from "../transcripts/dom.js";

const PAGE_SIZE = 10;

export class QuestionList {
  constructor(table, sides, benchmark) {
    Object.assign(this, { sides, benchmark, scale: table.scale, source: table.questions });
    this.element = element("div", { class: "question-list transcripts" });
  }

  /** Shows one page of the list: the page of the open question, if there is one. Rows that are already there stay as they are. */
  async show(questions, view) {
    const at = questions.findIndex((question) => question.id === view.id);
    const pages = Math.ceil(questions.length / PAGE_SIZE);
    const page = at >= 0 ? Math.floor(at / PAGE_SIZE) + 1 : Math.max(1, Math.min(pages, parseInt(view.page) || 1));
    const unlistedId = at < 0 && view.id;
    const shown = JSON.stringify([view.category, view.higher, page, unlistedId]);
    if (shown !== this.shown) {
      Object.assign(this, { shown, page });
      const first = (page - 1) * PAGE_SIZE;
      this.rows = questions.slice(first, first + PAGE_SIZE).map((question) => this.row(question));
      this.steps = [[page - 1, "previous"], [page + 1, "next"]].map(([to, name]) => [to, element(to >= 1 && to <= pages ? "a" : "span", {}, say(name))]);
      const position = say("page", { first: decimal(first + 1, 0), last: decimal(first + this.rows.length, 0), count: decimal(questions.length, 0) });
      replace(this.element,
        unlistedId && this.notListed(unlistedId),
        this.rows.length
          ? element("div", { class: "question-line captions", "aria-hidden": "true" }, element("span", {}, say("question")), this.sides.map((side) => element("span", {}, badge(side))))
          : element("p", { class: "facts" }, say(view.category || view.higher ? "nothing" : "identical")),
        this.rows.map((row) => row.element),
        pages > 1 && element("p", { class: "paging" }, this.steps[0][1], element("span", { role: "status" }, position), this.steps[1][1]));
    }
    for (const [to, step] of this.steps) if (step.matches("a")) step.href = addressWith(this.source.key, { ...view, id: "", page: to > 1 && to });
    await Promise.all(this.rows.flatMap((row) => [row.text, this.unfold(row, row.question.id === view.id)]));
  }

  notListed(id) {
    const link = element("a", { href: `${root}${this.source.browser}?${new URLSearchParams({ id })}` }, say("its_page"));
    return filled(problem(`${say("not_listed", { id })} `), {}, link);
  }

  row(question) {
    const { cards, setup } = this.benchmark;
    const { id, category } = question;
    const text = element("span", { class: "excerpt" });
    const name = element("small", {}, element("bdi", {}, setup.closed ? say("ordinal", { id }) : id), cards.categories.size > 1 && ` · ${cards.categories.get(category)}`);
    const body = element("div", { class: "both-answers" });
    const made = element("details", {},
      element("summary", { class: "question-line" }, element("span", {}, text, name), this.sides.map((side, at) => this.score(side, question.sides[at]))),
      body);
    made.addEventListener("toggle", async () => {
      const view = openLists().get(this.source.key);
      if (!made.isConnected || !view || made.open === (view.id === id)) return;
      await go(addressWith(this.source.key, { ...view, id: made.open && id, page: !made.open && this.page > 1 && this.page }));
      made.firstChild.scrollIntoView({ block: "nearest" }); // a question above it may have closed
    });
    return { question, element: made, body, text: setup.index && this.fillText(text, question) };
  }

  score(side, { answers, score }) {
    const { factor, high, isPercent } = this.scale;
    const mean = brief(score * factor, this.scale) + (isPercent ? "%" : ` / ${brief(high * factor, this.scale)}`);
    const failures = new Set(answers.map(({ mark }) => words.status[mark.status]).filter(Boolean));
    return element("span", { class: "earned" },
      element("span", { class: "whose" }, badge(side)),
      answers.length > 1
        ? [element("b", {}, mean), element("small", {}, say("mean_of", { count: answers.length }))]
        : this.benchmark.cards.verdict(answers[0].mark),
      [...failures].map((failure) => element("small", {}, failure)));
  }

  /** The question's text, from the first answer that has it, or else the reason why none has. */
  async fillText(node, { sides }) {
    let reason;
    for (const answer of sides.flatMap((side) => side.answers)) {
      const found = await this.benchmark.withText(answer);
      if (found.transcript) return filled(node, {}, excerpt(found.transcript));
      if (!reason || answer.mark.status !== "model_error") reason = found.problem.textContent;
    }
    filled(node, { class: "excerpt absent" }, reason);
  }

  async unfold(row, isOpen) {
    row.element.open = isOpen;
    if (!isOpen || (row.body.hasChildNodes() && !row.body.querySelector(".load-error"))) return;
    row.body.replaceChildren(say("loading"));
    const answers = row.question.sides.flatMap((side) => side.answers);
    row.body.replaceChildren(...(await this.benchmark.panels(answers)));
    row.body.querySelectorAll(".answer").forEach((card, at) => {
      const side = this.sides.find((each) => each.id === answers[at].model);
      card.classList.add(`side-${side.key}`);
      card.querySelector("h4").prepend(badge(side));
    });
  }
}
