// What Back, Forward and reload restore beside the address: open folds, and how far things were scrolled.

import { browser } from "./page.js";

const BOXES = ".answer-list [tabindex='0']"; // long texts, which scroll by themselves
const places = new Map();
let entry; // the key of the history's entry that is fully shown

const foldsIn = (root) => [...root.querySelectorAll("details")].filter((fold) => (fold.parentElement.closest("details") ?? browser) === root);
const openFolds = (root) => foldsIn(root).map((fold) => fold.open && openFolds(fold));

/** Reopens the <details> elements one by one, since each builds its content only when it opens. */
async function reopen(root, states) {
  await Promise.all(foldsIn(root).map(async (fold, at) => {
    if (at >= states.length) return;
    if (fold.open !== Boolean(states[at])) {
      fold.open = !fold.open;
      await new Promise((resolve) => fold.addEventListener("toggle", resolve, { once: true }));
    }
    if (states[at]) await reopen(fold, states[at]);
  }));
}

function save() {
  if (!entry) return;
  const boxes = [...browser.querySelectorAll(BOXES)].map((box) => [box.scrollTop, box.querySelectorAll(":scope.verbatim > div").length]);
  places.set(entry, { folds: openFolds(browser), boxes, top: scrollY });
  try {
    sessionStorage.setItem(entry, JSON.stringify(places.get(entry)));
  } catch {
    // Storage is full or forbidden. Back still works until the page is left.
  }
}

function recall(key) {
  try {
    return places.get(key) ?? JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null;
  }
}

export function leavePlace() {
  save();
  entry = undefined;
}

/** Restores the reader's place, once the view's content is rendered. `isCurrent` turns false if the reader moves on. */
export async function restorePlace(isCurrent) {
  const key = history.state?.place ?? `answers-${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  history.replaceState({ place: key }, "");
  const place = recall(key);
  if (place) await reopen(browser, place.folds);
  if (!isCurrent()) return;
  entry = key;
  if (!place) return;
  browser.querySelectorAll(BOXES).forEach((box, at) => {
    const [top = 0, steps = 0] = place.boxes[at] ?? [];
    for (let shown = 1; shown < steps; shown++) box.querySelector(":scope > button")?.click();
    if (top) box.scrollTop = top;
  });
  scrollTo({ top: place.top, behavior: "instant" });
}

export function savePlaceOnExit() {
  history.scrollRestoration = "manual"; // the browser's own comes before the text has loaded
  addEventListener("pagehide", save);
  document.addEventListener("visibilitychange", save); // a phone may discard a hidden tab
}
