// The two models' facts, side by side. A fact that is unknown for both is left out.
import { badge, page, root } from "./page.js";
import { element, isWebAddress, outsideLink } from "../transcripts/dom.js";

const section = page.querySelector(".pair-facts");
const body = section.querySelector("tbody");

const homePage = ({ url }) => (url && isWebAddress(url) ? outsideLink(url, url.replace(/^https?:\/\//, "")) : null);

export function showFacts(sides) {
  const columns = sides.map((side) => [...side.facts, homePage(side)]);
  section.querySelectorAll("thead th").forEach((heading, at) =>
    heading.replaceChildren(badge(sides[at]), element("a", { href: root + sides[at].page }, sides[at].name)));
  for (const [line, row] of [...body.rows].entries()) {
    row.hidden = !columns.some((facts) => facts[line]);
    row.querySelectorAll("td").forEach((cell, at) =>
      cell.replaceChildren(columns[at][line] ? element("span", {}, columns[at][line]) : element("small", {}, body.dataset.unknown)));
  }
  section.hidden = [...body.rows].every((row) => row.hidden);
}
