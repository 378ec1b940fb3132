// One benchmark's answers as cards, for the browser and for any other page.

import { Answers } from "./answers.js";
import { absent, Cards, dialogueOf } from "./card.js";
import { element, fill } from "./dom.js";
import { load, LoadError } from "./load.js";
import { markup } from "./markup.js";

// In characters. Questions on one long passage differ only at their ends.
const [LONGEST_WHOLE, START, END] = [1000, 70, 130];

/**
 * Loads a benchmark. `address` is that of its browser (Outline.grades_page), and is left out on that page itself. Throws a LoadError.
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

/** A transcript's question, for a list that shows a few lines of it. */
export function excerpt(transcript) {
  const { question } = transcript;
  if (question.length <= LONGEST_WHOLE) return markup(transcript, "question");
  return `${question.slice(0, START)} … ${question.slice(-END)}`.toWellFormed();
}

/** Identifies a question by its content, since under another protocol its id may be another question. */
function asked(transcript) {
  const { question, options, reference, tools, criteria, json_schema: schema } = transcript ?? {};
  return JSON.stringify([question, options, reference, tools, criteria, schema, dialogueOf(transcript)]);
}

class Benchmark {
  constructor(setup, answers, cards) {
    Object.assign(this, { setup, answers, cards, words: setup.words.browser });
  }

  /** Why a graded answer has no text. Without a `model` or an `id`, why none has. */
  whyUnpublished({ model, id }) {
    const { setup, answers, words } = this;
    if (setup.closed) return setup.withoutText;
    const removal = answers.removal({ model, id });
    if (removal) return removal.why;
    if (answers.withheld.has(id)) return words.withheld_question;
    return answers.hasFiles(model) ? words.unpublished : setup.withoutText;
  }

  whyNoText(answer) {
    const { setup, words } = this;
    if (answer.mark.status === "not_evaluable") {
      const [reason] = setup.leftOut.find(([, ids]) => ids.includes(answer.id)) ?? [];
      return reason ? fill(words.left_out_why, { reason }) : words.left_out;
    }
    if (answer.mark.score === null) return answer.mark.status === "unsupported" ? words.unsupported : words.ungraded;
    return answer.mark.status === "model_error" ? words.counted_wrong_why : this.whyUnpublished(answer);
  }

  /** A link to an answer on the examples page, if it is an example and its text is not here. */
  exampleLink({ model, id, repeat }) {
    const found = this.setup.examples.find((each) => each.model === model && each.id === id && each.repeat === repeat);
    return found && element("a", { href: new URL(found.address, this.answers.base) }, this.words.as_example);
  }

  /** The answer with its `transcript`, or with a `problem`: an element that says why it has none. */
  async withText(answer) {
    try {
      const transcript = await this.answers.transcript(answer);
      const example = this.exampleLink(answer);
      return transcript ? { answer, transcript } : { answer, problem: absent([this.whyNoText(answer), example && [" ", example]]) };
    } catch (error) {
      return { answer, problem: failure(error, this.words.missing) };
    }
  }

  /** Like `withText`, for any one of the answers to a question. The `preferred` answers are tried first, to save a request. */
  async question(id, protocol, preferred = []) {
    const { answers } = this;
    const all = [...preferred, ...answers.find({ id }).answers].filter((answer) => answer.protocol === protocol);
    const withText = all.find((answer) => answers.mayHaveText(answer) && !answers.removal(answer));
    return this.withText(withText ?? all.find((answer) => answer.mark.score !== null && answer.mark.status !== "model_error") ?? all[0]);
  }

  /** A panel for each question, with these answers to it side by side. The question of the transcript `above` is not repeated. */
  async panels(answers, above) {
    const entries = await Promise.all(answers.map((answer) => this.withText(answer)));
    const questions = [...Map.groupBy(entries, ({ answer }) => answer.id).values()].flatMap((group) => {
      const first = above ?? group.find((each) => each.transcript)?.transcript;
      return [...Map.groupBy(group, ({ transcript = first }) => asked(transcript))];
    });
    return questions.map(([question, group]) => {
      const { answer, transcript } = group.find((each) => each.transcript) ?? group[0];
      const isAbove = above && question === asked(above);
      return element("article", { class: group.length > 1 || isAbove ? "panel example" : "panel example single" },
        !isAbove && this.cards.question(answer, transcript),
        element("div", { class: "answers" }, group.map((each) => this.cards.answer(each.answer, each.transcript, each.problem))));
    });
  }
}
