// One table: its order, which rows it shows, and what it says of them.
import { read, write } from "./address.js";
import { all, language, make, say } from "./dom.js";
import { Frame } from "./frame.js";
import { keepingInPlace } from "./place.js";
import { summary } from "./summary.js";

const UNKNOWN = "–";
const LOWEST_FIRST = `.model, .reason, .rank, .tier, .region, .version, .input, .output, .license,
  [data-field="/usage/cost"], [data-field="/usage/median_seconds"]`;
const FOLDED_ROWS = 15;
const MOST_UNFOLDED_ROWS = 20;
// On a wide screen, these stand under a model's name anyway.
const IN_BYLINE = ["maker", "access"];

const collator = new Intl.Collator(language, { numeric: true });
const fieldOf = (heading) => heading.dataset.field ?? heading.className;

export class Standings {
  constructor(table) {
    this.body = table.tBodies[0];
    this.rows = [...this.body.rows];
    this.headings = [...table.tHead.rows[0].cells];
    this.key = `sort.${table.dataset.key}`;
    this.frame = new Frame(table);
    this.more = make("button", { className: "more", type: "button", onclick: () => this.toggleFold() });
    this.nobody = make("p", { className: "nobody" }, say("nobody"));
    this.frame.box.after(this.nobody, this.more);
    this.isComparable = !table.closest(".unranked:not(.reported)");
    this.summary = make("p", { className: "filter-summary", hidden: true });
    // A panel's views have the same models, so its main table speaks for all.
    const view = table.closest(".view");
    if (!view || table.matches(".main")) (view ?? this.frame.arrow).before(this.summary);
    for (const heading of this.headings) this.addSortButton(heading);
  }

  addSortButton(heading) {
    const title = heading.firstElementChild;
    const ariaLabel = say("sort", { column: title.textContent });
    const button = make("button", { type: "button", className: "sort", ariaLabel, onclick: () => this.cycleSort(heading) });
    if (!title.querySelector("a")) button.append(...title.childNodes);
    title.append(button);
  }

  // Sorts the best first, then in reverse, then in the table's own order.
  cycleSort(heading) {
    const field = fieldOf(heading);
    const cycle = heading.matches(LOWEST_FIRST) ? [field, `-${field}`] : [`-${field}`, field];
    write({ [this.key]: cycle[cycle.indexOf(read(this.key)) + 1] });
  }

  // All of a page's tables unfold together, so those above this one change their height.
  toggleFold() {
    const wasUnfolded = read("all");
    keepingInPlace(wasUnfolded ? this.more : this.frame.box, () => write({ all: !wasUnfolded && "1" }));
  }

  render(filters) {
    const heading = read(this.key) === this.order ? null : this.sort(read(this.key));
    const passing = [...this.body.rows].filter((row) => filters.passes(row));
    const isLong = passing.length > MOST_UNFOLDED_ROWS;
    const shown = new Set(isLong && !read("all") ? passing.slice(0, FOLDED_ROWS) : passing);
    for (const row of this.rows) row.hidden = !shown.has(row);
    for (const old of all(".filtered-by", this.body)) old.remove();
    if (filters.applied.length) for (const row of shown) showFacts(row, filters);
    this.nobody.hidden = passing.length > 0;
    this.more.hidden = !isLong;
    this.more.textContent = read("all") ? say("fewer") : say("all", { count: passing.length });
    this.summarise(filters);
    if (heading) this.frame.reveal(heading);
  }

  summarise(filters) {
    this.summary.hidden = !filters.isActive;
    if (!filters.isActive) return;
    const comparable = this.rows.filter((row) => this.isComparable && filters.passes(row));
    this.summary.replaceChildren(...summary(filters, this.rows, comparable));
  }

  /** Sorts the rows, and returns the heading that `order` names, if there is one. */
  sort(order) {
    this.order = order;
    const direction = order.startsWith("-") ? -1 : 1;
    const heading = order && this.headings.find((each) => fieldOf(each) === order.replace(/^-/, ""));
    for (const each of this.headings) each.ariaSort = each !== heading ? null : direction < 0 ? "descending" : "ascending";
    const rows = heading ? this.sorted(heading, direction) : this.rows;
    if (rows.some((row, place) => row !== this.body.rows[place])) this.body.append(...rows);
    return heading;
  }

  sorted(heading, direction) {
    const shown = (cell) => cell.dataset.value ?? cell.firstChild?.textContent.trim();
    const text = (row) => shown(row.cells[heading.cellIndex]) || UNKNOWN;
    const value = (row) => Number(text(row).replaceAll(",", ""));
    const known = this.rows.filter((row) => text(row) !== UNKNOWN);
    const isNumeric = known.every((row) => Number.isFinite(value(row)));
    known.sort((a, b) => direction * (isNumeric ? value(a) - value(b) : collator.compare(text(a), text(b))));
    return [...known, ...this.rows.filter((row) => text(row) === UNKNOWN)];
  }
}

function showFacts(row, filters) {
  const facts = filters.factsOf(row);
  const isShownAlready = ({ name }) => row.closest(".reported") && [...IN_BYLINE, "region"].includes(name);
  const tags = filters.applied.filter((filter) => !isShownAlready(filter)).map(({ name, kind }) =>
    make("span", { className: IN_BYLINE.includes(name) ? "tag in-byline" : "tag" }, kind.factText(facts[name])),
  );
  if (tags.length) row.querySelector(".model").append(make("small", { className: "filtered-by" }, ...tags));
}
