// The browser of all answers. Its address says which view it shows.

import { hasModifierKey, replace } from "../transcripts/dom.js";
import { answerList } from "./answer-list.js";
import { offerFilters, showFilters } from "./filters.js";
import { followRename, missingReasons } from "./missing.js";
import { addressOf, benchmark, browser, link, part, questionFilters, viewOf, without, words } from "./page.js";
import { leavePlace, restorePlace, savePlaceOnExit } from "./place.js";
import { questionList } from "./question-list.js";
import { questionPage } from "./question-page.js";

const TITLE = document.title;
const heading = part(".answer-count h2");
const tabs = part(".answer-views");
const list = part(".answer-list");
let visits = 0;
let shownQuery;

/** A view gives a `heading`, and may give a `title`, `notes`, a `pager` and its `content`, which loads text. */
function partsOf(view) {
  const reasons = missingReasons(view);
  if (reasons.length) return { heading: words.not_here, notes: reasons };
  return view.id ? questionPage(view) : view.questions ? questionList(view) : answerList(view);
}

function showTabs(view) {
  const tab = (questions, text) => {
    const isCurrent = (view.questions ?? "") === questions;
    const kept = isCurrent ? without(view, "id", "repeat", "page") : { questions, ...questionFilters(view) };
    return link(kept, isCurrent ? { "aria-current": view.id ? "true" : "page" } : {}, text);
  };
  replace(tabs, tab("", words.answers), tab("hardest", words.hardest), tab("divisive", words.divisive));
}

async function show() {
  const visit = ++visits;
  const { view, renamed } = followRename(viewOf(Object.fromEntries(new URLSearchParams(location.search))));
  shownQuery = location.search;
  const parts = partsOf(view);
  showTabs(view);
  showFilters(view);
  document.title = parts.title ? `${parts.title} · ${TITLE}` : TITLE;
  replace(heading, parts.heading);
  replace(part(".answer-notices"), renamed, parts.notes);
  for (const pager of browser.querySelectorAll(".pager")) replace(pager, parts.pager?.());
  list.setAttribute("aria-busy", "true");
  const content = await parts.content?.();
  if (visit !== visits) return; // the reader has moved on
  replace(list, content);
  await restorePlace(() => visit === visits);
  if (visit === visits) list.removeAttribute("aria-busy");
}

function go(address) {
  leavePlace();
  if (new URL(address, location.href).href !== location.href) history.pushState(null, "", address);
  return show();
}

function followLink(event) {
  const target = event.target.closest("a[data-filters]");
  if (!target || hasModifierKey(event)) return;
  event.preventDefault();
  const { rel, parentElement } = target;
  go(target.href);
  // The link is made anew, so a keyboard would lose its place.
  const isAbove = parentElement === part(".answer-count .pager");
  ((isAbove && parentElement.querySelector(`[rel="${rel}"]`)) || heading).focus({ preventScroll: true });
  if (heading.getBoundingClientRect().top < 0) heading.scrollIntoView();
}

if (benchmark) {
  offerFilters((view) => go(addressOf(view)));
  browser.addEventListener("click", followLink);
  savePlaceOnExit();
  addEventListener("popstate", () => {
    if (location.search === shownQuery && history.state === null) return; // a link to an anchor
    leavePlace();
    show();
  });
  await show();
}
