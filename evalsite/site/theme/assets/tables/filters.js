// Which models the address asks for. A row's data- attributes hold its model's facts.
import { FILTER_NAMES, read } from "./address.js";
import { form, say } from "./dom.js";

const MULTIPLES = { "": 1, K: 1e3, M: 1e6, B: 1e9, T: 1e12 };
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 }).format;
const money = new Intl.NumberFormat("en", { maximumSignificantDigits: 3, useGrouping: false }).format;

/** A number such as 0.5, 128K or 30B. NaN for any other text. */
function amount(text) {
  const [, digits, suffix] = text.toUpperCase().match(/^(\d*\.?\d+(?:E[-+]?\d+)?)([KMBT]?)$/) ?? [];
  return Number(digits) * MULTIPLES[suffix];
}

// The kinds of filter. Each reads a choice, tests a fact against it, and words both.
function text(name) {
  const titles = new Map([...form.elements[name].options].map((option) => [option.value, option.text]));
  const title = (value) => titles.get(value) ?? value;
  return {
    choices: () => [], // the page lists them, in its language
    accepts: (choice) => titles.has(choice),
    meets: (fact, choice) => fact === choice,
    choiceText: title,
    factText: title,
  };
}

const limit = (name, steps, meets, format) => ({
  // Every step between the board's extremes, and the nearest that all models with this fact meet.
  choices(facts) {
    const kept = (step) => facts.filter((fact) => this.meets(fact, step)).length;
    const loosest = steps.findIndex((step) => kept(step) === facts.length);
    const useful = steps.slice(0, loosest + 1 || undefined).filter(kept);
    return useful.sort((a, b) => amount(a) - amount(b));
  },
  accepts: (choice) => !Number.isNaN(amount(choice)),
  meets: (fact, choice) => meets(Number(fact), amount(choice)),
  choiceText: (choice) => say(`${name}_choice`, { value: choice, currency: form.dataset.currency }),
  factText: (fact) => say(`${name}_fact`, { value: format(Number(fact)), currency: form.dataset.currency }),
});

const released = {
  // The half years in which models came out, newest first.
  choices: (facts) => [...new Set(facts.map((day) => day.slice(0, 4) + (day.slice(5) < "07" ? "" : "-07")))].sort().reverse(),
  accepts: (choice) => /^\d{4}(-\d\d){0,2}$/.test(choice),
  meets: (fact, choice) => fact >= choice,
  choiceText: (value) => say("released_choice", { value }),
  factText: (value) => say("released_fact", { value }),
};

// Steps run from the strictest to the loosest.
const SIZES = ["500M", "1B", "3B", "5B", "10B", "15B", "30B", "40B", "75B", "150B", "500B", "1T", "3T"];
const CONTEXTS = ["10M", "1M", "256K", "200K", "128K", "64K", "32K", "16K", "8K", "4K", "2K"];
const PRICES = [-4, -3, -2, -1, 0, 1, 2, 3, 4].flatMap((power) => [1, 2, 5].map((digit) => money(digit * 10 ** power)));
const KINDS = {
  size: limit("size", SIZES, (fact, most) => fact < most, compact),
  context: limit("context", CONTEXTS, (fact, least) => fact >= least, (tokens) => tokens.toLocaleString("en")),
  price: limit("price", PRICES, (fact, most) => fact <= most, String),
  cost: limit("cost", PRICES, (fact, most) => fact <= most, money),
  released,
};

export class Filters {
  constructor(rows) {
    // Only some of a model's rows describe it. A reported table describes its own models.
    this.described = new Map();
    for (const row of rows.filter((each) => !each.closest(".reported"))) {
      this.described.set(row.dataset.model, { ...this.described.get(row.dataset.model), ...row.dataset });
    }
    this.byFact = FILTER_NAMES.filter((name) => name !== "name").map((name) => ({
      name,
      kind: KINDS[name] ?? text(name),
      facts: [...new Set(rows.map((row) => row.dataset[name]).filter(Boolean))],
    }));
  }

  /** The filters in force. One that this page has no facts for is not applied, but stays in the address for other pages. */
  readAddress() {
    this.search = read("name").trim().toLowerCase();
    this.chosen = this.byFact.filter(({ name }) => read(name)).map((filter) => ({ ...filter, choice: read(filter.name) }));
    this.applied = this.chosen.filter(({ kind, facts, choice }) => facts.length && kind.accepts(choice));
    this.isActive = Boolean(this.search || this.applied.length);
  }

  factsOf({ dataset }) {
    return this.described.get(dataset.model) ?? dataset;
  }

  passes(element) {
    return this.unknownFacts(element)?.length === 0;
  }

  /** The filters that hide a model only because its fact is unknown. Null if a known fact rules it out. */
  unknownFacts(element) {
    const facts = this.factsOf(element);
    const isNamed = [facts.model, facts.title].some((name) => name?.toLowerCase().includes(this.search));
    const fits = this.applied.every(({ name, kind, choice }) => !facts[name] || kind.meets(facts[name], choice));
    return isNamed && fits ? this.applied.filter(({ name }) => !facts[name]).map(({ name }) => name) : null;
  }
}
