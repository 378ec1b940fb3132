// A grade in a reader's words, as explanations.py has it for the examples.

import { fill } from "./dom.js";

const DEPTH = 2; // of causes within causes
const spaced = (name) => name.replaceAll("_", " ");
const compiled = ([pattern, names, translation]) => [new RegExp(`^${pattern}$`, "s"), names, translation];

/** Formats a number with at most this many significant digits. */
export const figure = (value, digits = 4) => value.toLocaleString("en", { maximumSignificantDigits: digits, signDisplay: "negative" });

export class Explanations {
  constructor({ explanations: told, scale, words }) {
    Object.assign(this, { told, scale, words: words.transcript, notes: told.notes.map(compiled), causes: told.causes.map(compiled) });
    for (const name of ["rules", "faults", "endings", "names"]) this[name] = new Map(told[name]);
    this.known = new Map(told.measures);
  }

  /** The display name of a label, or of a plugin's rule or measure. */
  name(name) {
    return this.names.get(spaced(name).toLowerCase()) ?? this.names.get(spaced(name)) ?? spaced(name);
  }

  /** How the grade came about. */
  why({ rule, label, status }) {
    if (!rule) return this.endings.get(label) ?? this.faults.get(status);
    const { imported } = this.told;
    return this.rules.get(rule) ?? (imported ? fill(imported, { rule: this.translated(rule, this.notes) }) : this.name(rule));
  }

  /** A grade's reasons with evalsite's own lines translated. Lines from a program or another tool stay as they are. */
  reasons(text) {
    return this.told.imported ? text : text.split("\n").map((line) => this.translated(line, this.notes)).join("\n");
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

  translated(line, among, depth = DEPTH) {
    for (const [pattern, names, translation] of line.length <= this.told.longestNote ? among : []) {
      const found = pattern.exec(line);
      if (!found) continue;
      const values = Object.fromEntries(names.map((name, at) => [name, found[at + 1]]));
      if (depth && values.cause) values.cause = this.translated(values.cause, [...this.causes, ...this.notes], depth - 1);
      return fill(translation, values);
    }
    return line;
  }
}
