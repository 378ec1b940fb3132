// A benchmark's answers: finding them by their marks alone, and loading the text of a few.

import { load } from "./load.js";

const FILES_KEPT = 30;
export const TAG = "tag."; // begins the filter of a tag, as in tag.source=news

const categoriesOf = (member) => (typeof member === "string" ? [member] : member.members.flatMap(categoriesOf));
export const groupsIn = (tree) => (tree?.members ?? []).filter((member) => typeof member !== "string").flatMap((group) => [group, ...groupsIn(group)]);

/** A file's transcripts, with the definition of each tool that they give by its number in the file. */
function withToolsDefined(transcripts) {
  const defined = [];
  for (const each of transcripts.filter((transcript) => transcript?.tools)) {
    each.tools = each.tools.map((tool) => defined[typeof tool === "number" ? tool : defined.push(tool) - 1]);
  }
  return transcripts;
}

export class Answers {
  /** `index` is the benchmark's files.json, if it has text. `base` is the address of its browser. */
  constructor(setup, gradebook, index, base) {
    Object.assign(this, { setup, gradebook, index, base });
    this.models = setup.models.map(([model]) => model).filter((model) => Object.hasOwn(gradebook.results, model));
    this.withheld = new Set(setup.withheld);
    this.loaded = new Map();
    // A set that was closed after its release still has ids in its frozen gradebook.
    if (setup.closed) for (const list of Object.values(gradebook.protocols)) list.ids = list.ids.map((_, at) => String(at + 1));
  }

  verdict({ score }) {
    if (score === null) return null;
    return score >= this.setup.scale.high ? "right" : score <= this.setup.scale.low ? "wrong" : "partly";
  }

  /** The names under which a table counts an answer with this mark. */
  statuses({ status, score }) {
    if (score === null) return [status, "ungraded"];
    return [status, "graded", ...(status === "model_error" ? ["counted_wrong"] : [])];
  }

  outcomes(mark) {
    return [this.verdict(mark), mark.label, ...this.statuses(mark)];
  }

  /** The positions of those questions of a protocol that pass the filters. */
  positions(protocol, { category, group, id, ...others }) {
    const { ids, categories, tags = {}, scoring } = this.gradebook.protocols[protocol];
    const named = group && groupsIn(scoring.tree).findLast((each) => each.name === group);
    const members = group && new Set(named ? categoriesOf(named) : []);
    const wanted = Object.entries(others).filter(([name]) => name.startsWith(TAG)).map(([name, value]) => [name.slice(TAG.length), value]);
    return [...ids.keys()].filter((at) =>
      (!id || ids[at] === id) && (!category || categories[at] === category) && (!group || members.has(categories[at]))
      && wanted.every(([tag, value]) => Object.hasOwn(tags, tag) && tags[tag][at] === value));
  }

  /** Calls `visit(model, question's position, repeat, mark's number)` for each answer that passes the filters. */
  each(filters, visit) {
    const { marks, results } = this.gradebook;
    const { outcome, status, label } = filters;
    const wanted = String(filters.repeat ?? "");
    const fits = marks.map((mark) =>
      (!outcome || this.outcomes(mark).includes(outcome)) && (!status || this.statuses(mark).includes(status))
      && (!label || (mark.score !== null && (mark.label || mark.status) === label)));
    const positions = {};
    for (const model of this.models.filter((each) => !filters.model || each === filters.model)) {
      const { protocol, repeats, marks: numbers } = results[model];
      for (const at of (positions[protocol] ??= this.positions(protocol, filters))) {
        for (let repeat = 0; repeat < repeats; repeat++) {
          const number = numbers[at * repeats + repeat];
          // Tables count a question that is left out once, whatever the repeats.
          const isWanted = wanted ? String(repeat) === wanted : !repeat || marks[number].status !== "not_evaluable";
          if (fits[number] && isWanted) visit(model, at, repeat, number);
        }
      }
    }
  }

  /**
   * Counts the answers that pass the filters, in all and by mark, and lists `length` of them from `start` on.
   * Their `mean` is over questions, after that over each one's graded repeats; null if none is graded.
   */
  find(filters, start = 0, length = Infinity) {
    const { marks, protocols, results } = this.gradebook;
    const found = { total: 0, byMark: marks.map(() => 0), answers: [] };
    let lastModel, lastAt, mean = 0, graded = 0, sum = 0, questions = 0;
    this.each(filters, (model, at, repeat, number) => {
      const mark = marks[number];
      if (mark.score !== null) {
        if (at !== lastAt || model !== lastModel) {
          sum += mean;
          questions++;
          mean = graded = 0;
          lastAt = at;
          lastModel = model;
        }
        mean += (mark.score - mean) / ++graded;
      }
      found.byMark[number]++;
      if (found.total++ < start || found.answers.length === length) return;
      const { protocol, repeats } = results[model];
      const { ids, categories } = protocols[protocol];
      found.answers.push({ model, protocol, place: at * repeats + repeat, repeat, id: ids[at], category: categories[at], mark });
    });
    return { ...found, mean: questions ? (sum + mean) / questions : null };
  }

  /** The questions that have an answer which passes the filters, those of the table's protocol first. */
  questionIds(filters) {
    const { protocols, results } = this.gradebook;
    const names = [...new Set([this.setup.protocol, ...Object.keys(protocols)])];
    const matched = Object.fromEntries(names.map((name) => [name, new Uint8Array(protocols[name].ids.length)]));
    let lastModel, flags;
    this.each(filters, (model, at) => {
      if (model !== lastModel) [lastModel, flags] = [model, matched[results[model].protocol]];
      flags[at] = 1;
    });
    return [...new Set(names.flatMap((name) => protocols[name].ids.filter((_, at) => matched[name][at])))];
  }

  hasFiles(model) {
    return Boolean(this.index) && Object.hasOwn(this.index.files, model);
  }

  /** The notice that took an answer's text off the site, if one did. */
  removal({ model, id }) {
    return this.setup.removals.find((each) => [null, model].includes(each.model) && (!each.questions.length || each.questions.includes(id)));
  }

  /** Whether an answer has text, without loading it. A notice may still have removed the text. */
  mayHaveText(answer) {
    const { score, status } = answer.mark;
    return score !== null && status !== "model_error" && this.hasFiles(answer.model) && !this.withheld.has(answer.id);
  }

  /** Loads an answer's transcript. Null if it has none. */
  async transcript(answer) {
    if (!this.mayHaveText(answer)) return null;
    const size = this.index.answers_per_file;
    const name = this.index.files[answer.model][Math.floor(answer.place / size)];
    if (!this.loaded.has(name)) {
      if (this.loaded.size === FILES_KEPT) this.loaded.delete(this.loaded.keys().next().value);
      this.loaded.set(name, load(`${this.setup.top}transcripts/${name}.json.gz`, this.base).then(withToolsDefined));
    }
    try {
      return (await this.loaded.get(name))[answer.place % size];
    } catch (error) {
      this.loaded.delete(name);
      throw error;
    }
  }
}
