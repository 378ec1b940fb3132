// One benchmark's answers as cards, for the browser and for any other page.

import { Answers } from "./answers.js";
import { absent, Cards } from "./card.js";
import { element, fill } from "./dom.js";
import { load, LoadError } from "./load.js";

/**
 * `address` is that of the benchmark's browser (Outline.grades_page), which itself gives none. Throws a LoadError.
 *
 *   const benchmark = await openBenchmark(`${root}transcripts/sums/all/`);
 *   const found = [a, b].flatMap((model) => benchmark.answers.find({ model, id }).answers);
 *   box.append(...(await benchmark.panels(found))); // a box of the class "transcripts"
 */
export async function openBenchmark(address = "") {
  const base = new URL(address || "./", location.href).href;
  const setup = await load("setup.json", base);
  const [gradebook, index] = await Promise.all([load(setup.gradebook, base), setup.index && load(setup.index, base)]);
  return new Benchmark(setup, new Answers(setup, gradebook, index, base), new Cards(setup, address && base));
}

/** The message for a LoadError. `wording` is browser.missing. */
export function failure(error, wording) {
  if (!(error instanceof LoadError)) throw error;
  return element("p", { class: "load-error", role: "alert" }, fill(wording, { file: error.message }));
}

class Benchmark {
  constructor(setup, answers, cards) {
    Object.assign(this, { setup, answers, cards, words: setup.words.browser });
  }

  whyNoText(answer) {
    const { setup, answers, words } = this;
    if (answer.mark.status === "not_evaluable") return words.left_out;
    if (answer.mark.score === null) return words.ungraded;
    if (answer.mark.status === "model_error") return words.counted_wrong_why;
    if (setup.closed) return setup.withoutText;
    const removal = answers.removal(answer);
    if (removal) return removal.why;
    if (answers.withheld.has(answer.id)) return words.withheld_question;
    return answers.hasFiles(answer.model) ? words.unpublished : setup.withoutText;
  }

  /** With its `transcript`, or with a `problem`: an element that says why it has none. */
  async withText(answer) {
    try {
      const transcript = await this.answers.transcript(answer);
      return transcript ? { answer, transcript } : { answer, problem: absent(this.whyNoText(answer)) };
    } catch (error) {
      return { answer, problem: failure(error, this.words.missing) };
    }
  }

  card({ answer, transcript, problem }) {
    return this.cards.answer(answer, transcript, problem);
  }

  /** A panel for each question, with these answers to it side by side. */
  async panels(answers) {
    const entries = await Promise.all(answers.map((answer) => this.withText(answer)));
    const byId = [...Map.groupBy(entries, ({ answer }) => answer.id).values()];
    // Under another protocol, the same id may be another question.
    const questions = byId.flatMap((group) => {
      const first = group.find((each) => each.transcript)?.transcript;
      return [...Map.groupBy(group, ({ transcript = first }) => transcript?.question).values()];
    });
    return questions.map((group) => {
      const { answer, transcript } = group.find((each) => each.transcript) ?? group[0];
      return element("article", { class: group.length > 1 ? "panel example" : "panel example single" },
        this.cards.question(answer, transcript),
        element("div", { class: "answers" }, group.map((each) => this.card(each))));
    });
  }
}
