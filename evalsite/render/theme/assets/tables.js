// Filters, sorting and views for a page's standings. The address holds the state, and all else follows it.
const FILTERS = ["name", "maker", "region", "access"];
const UNKNOWN = "–";
const LOWEST_FIRST = `.model, .reason, .rank, .tier, .region, .version, .input, .output, .license,
  [data-field="/usage/cost"], [data-field="/usage/median_seconds"]`;
const FOLDED_ROWS = 15;
const MOST_UNFOLDED_ROWS = 20;

const form = document.querySelector(".table-filters");
const words = form.dataset;
const state = new URLSearchParams(location.search);
const collator = new Intl.Collator(document.documentElement.lang, { numeric: true });
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const fill = (wording, values) => wording.replace(/\{(\w+)\}/g, (_, name) => values[name]);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function remember(key, value) {
  if (value) state.set(key, value);
  else state.delete(key);
  const address = new URL(location);
  address.search = state;
  history.replaceState(null, "", address);
}

// Only a model's main row describes it. Reported tables describe their own.
const described = new Map(all(".standings tr[data-maker], .standings tr[data-region], .standings tr[data-access]")
  .filter((row) => !row.closest(".reported"))
  .map((row) => [row.dataset.model, row.dataset]));

const titles = new Map(all(".standings tr[data-title]").map(({ dataset }) => [dataset.model, dataset.title]));

function passes({ dataset }) {
  const details = described.get(dataset.model) ?? dataset;
  return FILTERS.every((filter) => {
    const wanted = form.elements[filter]?.value;
    if (!wanted) return true;
    if (filter !== "name") return details[filter] === wanted;
    return [dataset.model, titles.get(dataset.model)].some((name) => name?.toLowerCase().includes(wanted.trim().toLowerCase()));
  });
}

class Standings {
  constructor(table) {
    this.body = table.tBodies[0];
    this.rows = [...this.body.rows];
    this.headings = [...table.tHead.rows[0].cells];
    this.key = `sort.${table.dataset.key}`;
    this.frame = table.parentElement;
    this.more = make("button", { className: "more", type: "button", onclick: () => this.toggleFold() });
    this.nobody = make("p", { className: "nobody", textContent: words.nobody });
    this.frame.after(this.nobody, this.more);
    for (const heading of this.headings) this.addSortButton(heading);
    this.watchWidth(table);
    this.sort();
  }

  watchWidth(table) {
    const { frame } = this;
    // The keyboard scrolls the frame itself.
    const arrow = make("div", { className: "more-columns", ariaHidden: "true", hidden: true });
    const onclick = () => frame.scrollBy({ left: frame.clientWidth / 2, behavior: "smooth" });
    arrow.append(make("button", { type: "button", tabIndex: -1, textContent: "›", onclick }));
    frame.before(arrow);
    const update = () => {
      // A table that needs no sideways scroll can keep its headings in view as the page scrolls.
      frame.classList.toggle("fits", table.offsetWidth <= frame.offsetWidth);
      arrow.hidden = frame.scrollLeft + frame.offsetWidth >= table.offsetWidth - 8;
    };
    const observer = new ResizeObserver(update);
    for (const box of [table, frame]) observer.observe(box);
    frame.addEventListener("scroll", update);
  }

  fieldOf(heading) {
    return heading.dataset.field ?? heading.className;
  }

  addSortButton(heading) {
    const title = heading.firstElementChild;
    const button = make("button", { type: "button", className: "sort", onclick: () => this.turn(heading) });
    button.setAttribute("aria-label", fill(words.sort, { column: title.textContent }));
    if (!title.querySelector("a")) button.append(...title.childNodes);
    title.append(button);
  }

  // The best first, then the reverse, then the table's own order.
  turn(heading) {
    const field = this.fieldOf(heading);
    const cycle = heading.matches(LOWEST_FIRST) ? [field, `-${field}`] : [`-${field}`, field];
    remember(this.key, cycle[cycle.indexOf(state.get(this.key)) + 1]);
    this.sort();
  }

  sort() {
    const wanted = state.get(this.key) ?? "";
    const direction = wanted.startsWith("-") ? -1 : 1;
    const heading = this.headings.find((each) => this.fieldOf(each) === wanted.replace(/^-/, ""));
    for (const each of this.headings) each.removeAttribute("aria-sort");
    heading?.setAttribute("aria-sort", direction < 0 ? "descending" : "ascending");
    const rows = heading ? this.sorted(heading, direction) : this.rows;
    if (rows.some((row, place) => row !== this.body.rows[place])) this.body.append(...rows);
    this.show();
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

  toggleFold() {
    this.isUnfolded = !this.isUnfolded;
    this.show();
    if (!this.isUnfolded) this.more.scrollIntoView({ block: "nearest" });
  }

  show() {
    const passing = [...this.body.rows].filter(passes);
    const isLong = passing.length > MOST_UNFOLDED_ROWS;
    const shown = new Set(isLong && !this.isUnfolded ? passing.slice(0, FOLDED_ROWS) : passing);
    for (const row of this.rows) row.hidden = !shown.has(row);
    this.frame.classList.toggle("short", shown.size <= MOST_UNFOLDED_ROWS);
    this.nobody.hidden = passing.length > 0;
    this.more.hidden = !isLong;
    this.more.textContent = this.isUnfolded ? words.fewer : fill(words.all, { count: passing.length });
  }
}

// Without this script, a panel's views are sections that open one below the other.
function addViewButtons(panel) {
  const key = `view.${panel.dataset.views}`;
  const views = all(".view", panel);
  const buttons = views.map((view, place) =>
    make("button", {
      type: "button",
      textContent: view.firstElementChild.textContent,
      onclick() {
        remember(key, place && view.dataset.view);
        show();
      },
    }),
  );
  function show() {
    const chosen = views.find((view) => view.dataset.view === state.get(key)) ?? views[0];
    views.forEach((view, place) => {
      view.open = true;
      view.hidden = view !== chosen;
      buttons[place].setAttribute("aria-pressed", view === chosen);
    });
  }
  const group = make("div", { className: "view-buttons", role: "group", ariaLabel: words.views });
  group.append(...buttons);
  panel.prepend(group);
  show();
}

function filter() {
  for (const table of tables) table.show();
  for (const mark of all(".chart [data-model]")) mark.classList.toggle("filtered-out", !passes(mark));
  const rows = tables.flatMap((table) => table.rows);
  const models = (some) => new Set(some.map((row) => row.dataset.model)).size;
  const isFiltered = FILTERS.some((name) => form.elements[name]?.value);
  form.querySelector("output").value = isFiltered ? fill(words.shown, { count: models(rows.filter(passes)), total: models(rows) }) : "";
  form.querySelector("[type=reset]").hidden = !isFiltered;
}

function onFilterChange() {
  for (const field of fields) remember(field.name, field.value);
  filter();
}

const fields = FILTERS.map((name) => form.elements[name]).filter(Boolean);
for (const field of fields) {
  field.value = state.get(field.name) ?? "";
  if (field.selectedIndex < 0) field.value = ""; // the address names a choice that this page lacks
}
form.addEventListener("input", onFilterChange);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", (event) => {
  event.preventDefault();
  for (const field of fields) field.value = "";
  fields[0].focus();
  onFilterChange();
});

const boxes = all(".show-intervals input");
for (const box of boxes) {
  box.checked = state.has("intervals");
  box.addEventListener("change", () => {
    remember("intervals", box.checked && "1");
    for (const other of boxes) other.checked = box.checked;
  });
}

const tables = all(".standings[data-key]").map((table) => new Standings(table));
all(".ranked[data-views]").forEach(addViewButtons);
filter();
form.hidden = tables.every((table) => table.rows.length < 2) && described.size < 2;
const toolbar = form.parentElement;
const measureToolbar = () => document.documentElement.style.setProperty("--toolbar", `${toolbar.offsetHeight}px`);
measureToolbar();
new ResizeObserver(measureToolbar).observe(toolbar);
// Folding has moved the place that the address points to.
document.querySelector(":target")?.scrollIntoView();
