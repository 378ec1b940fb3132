// The buttons that switch a panel's views. Without scripts, the views open one below the other.
import { read, write } from "./address.js";
import { all, make, say } from "./dom.js";

export class Views {
  constructor(panel) {
    this.key = `view.${panel.dataset.views}`;
    this.views = all(".view", panel);
    this.buttons = this.views.map((view, place) =>
      make("button", { type: "button", onclick: () => write({ [this.key]: place && view.dataset.view }) }, view.firstElementChild.textContent),
    );
    this.group = make("div", { className: "view-buttons", role: "group", ariaLabel: say("views") }, ...this.buttons);
    panel.prepend(this.group);
  }

  render() {
    const chosen = Math.max(0, this.views.findIndex((view) => view.dataset.view === read(this.key)));
    if (chosen === this.chosen) return;
    this.chosen = chosen;
    this.views.forEach((view, place) => {
      view.open = true;
      view.hidden = place !== chosen;
      this.buttons[place].ariaPressed = place === chosen;
    });
    if (!chosen) return void (this.group.scrollLeft = 0);
    const beyond = this.buttons[chosen].getBoundingClientRect().right - this.group.getBoundingClientRect().right;
    if (beyond > 0) this.group.scrollLeft += beyond + 24;
  }
}
