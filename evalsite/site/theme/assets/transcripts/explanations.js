// Explains a grade in the reader's language, as explanations.py does for the examples.

import { fill } from "./dom.js";

const spaced = (name) => name.replaceAll("_", " ");

/** Formats a number with at most this many significant digits. */
export const figure = (value, digits = 4) => value.toLocaleString("en", { maximumSignificantDigits: digits, signDisplay: "negative" });

/** The arguments with which a template gives exactly this text, or null. */
function argumentsOf([[opening, ...literals], kinds], text, forms) {
  if (!literals.length) return text === opening ? {} : null;
  const ending = literals.pop();
  if (!text.startsWith(opening) || !text.slice(opening.length).endsWith(ending)) return null;
  let rest = text.slice(opening.length, text.length - ending.length);
  const values = {};
  for (const [name, kind] of Object.entries(kinds)) {
    const literal = literals.shift() ?? "";
    const end = literal ? rest.indexOf(literal) : rest.length;
    values[name] = rest.slice(0, end);
    if (end < 0 || !new RegExp(`^${forms[kind]}$`, "s").test(values[name])) return null;
    rest = rest.slice(end + literal.length);
  }
  return values;
}

export class Explanations {
  constructor({ explanations: data, scale, words }) {
    Object.assign(this, { data, scale, words: words.transcript });
    for (const name of ["rules", "faults", "endings", "names"]) this[name] = new Map(data[name]);
    this.known = new Map(data.measures);
  }

  /** The display name of a label, or of a plugin's rule or measure. */
  name(name) {
    return this.names.get(spaced(name).toLowerCase()) ?? this.names.get(spaced(name)) ?? spaced(name);
  }

  /** How the grade came about. */
  why({ rule, label, status }) {
    if (!rule) return this.endings.get(label) ?? this.faults.get(status);
    const { imported } = this.data;
    return this.rules.get(rule) ?? (imported ? fill(imported, { rule: this.note(rule) }) : this.name(rule));
  }

  /** A grade's reasons with evalsite's own lines translated. Lines from a program or another tool stay as they are. */
  reasons(text) {
    return this.data.imported ? text : text.split("\n").map((line) => this.note(line)).join("\n");
  }

  verdict(score) {
    const { low, high, factor } = this.scale;
    if (factor !== 100) return this.onScale("rated", score);
    return score >= high ? this.words.right : score <= low ? this.words.wrong : this.onScale("partly", score);
  }

  /** An answer's measures, as titles and values. */
  measures({ measures = {} }) {
    return Object.entries(measures).flatMap(([name, value]) => {
      const { title, unit, usual } = this.known.get(name) ?? { title: this.name(name) };
      return value === usual ? [] : [[title, this.value(unit, value)]];
    });
  }

  value(unit, value) {
    if (unit === "yes_no" && [0, 1].includes(value)) return value ? this.words.yes : this.words.no;
    if (unit === "percent") return `${figure(value * 100)}%`;
    return unit === "rating" ? this.onScale("rated", value) : figure(value, 6);
  }

  onScale(key, score) {
    const { high, factor } = this.scale;
    return fill(this.words[key], { score: figure(score * factor), highest: figure(high * factor) });
  }

  /** Translates one line, if all of it is a declared note. `translate_note` in translation.py does the same. */
  note(line, depth = 0) {
    const { notes, causes, forms } = this.data;
    const start = ([literals]) => line.indexOf(literals.find(Boolean));
    const among = depth === this.data.depth ? [] : depth ? [...causes, ...notes] : notes;
    const [template] = among.filter((each) => argumentsOf(each, line, forms)).sort((a, b) => start(a) - start(b));
    if (!template) return line;
    const [, kinds, translation] = template;
    const values = argumentsOf(template, line, forms);
    for (const name in kinds) if (kinds[name] === "note") values[name] = this.note(values[name], depth + 1);
    return fill(translation, values);
  }
}
