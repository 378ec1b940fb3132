// The filters' controls. On a phone they fold behind one button, and chips show what is chosen.
import { FILTER_NAMES, read, write } from "./address.js";
import { form, make, say } from "./dom.js";
import { countShown } from "./summary.js";

export class Toolbar {
  constructor(filters, rows) {
    Object.assign(this, { filters, rows });
    this.opener = form.querySelector(".open-filters");
    for (const { name, kind, facts } of filters.byFact) {
      const select = form.elements[name];
      if (facts.length) select.append(...kind.choices(facts).map((choice) => new Option(kind.choiceText(choice), choice)));
      else select.remove();
    }
    this.opener.hidden = !form.querySelector("select");
    this.listen();
    new ResizeObserver(() => this.measure()).observe(form.parentElement);
  }

  measure() {
    document.documentElement.style.setProperty("--toolbar", `${form.parentElement.offsetHeight}px`);
  }

  listen() {
    form.addEventListener("input", ({ target }) => write({ [target.name]: target.value }));
    form.addEventListener("submit", (event) => event.preventDefault());
    form.addEventListener("reset", (event) => {
      event.preventDefault();
      this.remove(FILTER_NAMES);
    });
    this.opener.addEventListener("click", () => (this.opener.ariaExpanded = this.opener.ariaExpanded !== "true"));
  }

  remove(names) {
    write(Object.fromEntries(names.map((name) => [name, ""])));
    // The button that had the focus is gone. A phone would open its keyboard for the search field.
    (this.opener.offsetWidth ? this.opener : form.elements.name).focus({ preventScroll: true });
  }

  render() {
    const { byFact, chosen, applied, isActive } = this.filters;
    if (form.elements.name.value !== read("name")) form.elements.name.value = read("name");
    for (const { name, kind } of byFact.filter((filter) => form.elements[filter.name])) {
      const select = form.elements[name];
      const choice = applied.find((filter) => filter.name === name)?.choice ?? "";
      select.value = choice;
      // An address may give any limit, and not only one of the list.
      if (select.selectedIndex < 0) select.add(new Option(kind.choiceText(choice), choice, false, true));
    }
    this.renderChips(chosen, applied);
    form.querySelector("output").value = isActive ? countShown(this.filters, this.rows) : "";
    form.querySelector("[type=reset]").hidden = !isActive && !chosen.length;
    this.measure();
  }

  renderChips(chosen, applied) {
    const chip = (filter) => {
      const text = filter.kind.choiceText(filter.choice);
      const isApplied = applied.includes(filter);
      const properties = { type: "button", title: say("remove"), onclick: () => this.remove([filter.name]) };
      const className = isApplied ? "chip" : "chip not-applied";
      return make("button", { ...properties, className }, isApplied ? text : say("not_applied", { choice: text }));
    };
    form.querySelector(".chips").replaceChildren(...chosen.map(chip));
  }
}
