// The box in which a wide table scrolls sideways: its arrow, and keeping headings and the sorted column in view.
import { form, make } from "./dom.js";

const ARROW = 32; // pixels that the arrow covers

export class Frame {
  constructor(table) {
    this.table = table;
    this.box = table.parentElement;
    this.box.classList.add("followed");
    // The keyboard scrolls the box itself.
    const onclick = () => this.box.scrollBy({ left: this.box.clientWidth / 2, behavior: "smooth" });
    const button = make("button", { type: "button", tabIndex: -1, onclick }, "›");
    this.arrow = make("div", { className: "more-columns", ariaHidden: "true", hidden: true }, button);
    this.box.before(this.arrow);
    const observer = new ResizeObserver(() => this.onResize());
    for (const each of [table, this.box, form.parentElement]) observer.observe(each);
    this.box.addEventListener("scroll", () => this.showArrow());
    addEventListener("scroll", () => this.lowerHeadings(), { passive: true });
  }

  onResize() {
    this.fits = this.table.offsetWidth <= this.box.offsetWidth;
    this.box.classList.toggle("fits", this.fits);
    this.reveal(this.awaited);
    this.showArrow();
    this.lowerHeadings();
  }

  showArrow() {
    this.arrow.hidden = this.box.scrollLeft + this.box.offsetWidth >= this.table.offsetWidth - 8;
  }

  // In a box that scrolls, CSS sticks headings to the box and not to the screen.
  lowerHeadings() {
    if (this.fits) return;
    const { top, height } = this.box.getBoundingClientRect();
    const covered = form.parentElement.getBoundingClientRect().bottom - top;
    const lowered = `${Math.max(0, Math.min(covered, height - this.table.tHead.offsetHeight))}px`;
    for (const each of [this.table.tHead, this.arrow]) each.style.setProperty("--lowered", lowered);
  }

  /** Scrolls a heading into view, at once or when its table is next shown. */
  reveal(heading) {
    this.awaited = heading;
    if (!heading || !this.box.offsetWidth) return;
    this.awaited = null;
    const { left, right } = heading.getBoundingClientRect();
    const beyond = right - this.box.getBoundingClientRect().right;
    const model = this.table.tHead.querySelector(".model");
    if (beyond > 0) this.box.scrollLeft += beyond + ARROW;
    else if (heading.cellIndex <= model.cellIndex) this.box.scrollLeft = 0;
    else this.box.scrollLeft -= Math.max(0, model.getBoundingClientRect().right - left);
  }
}
