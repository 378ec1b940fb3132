// The scroll position of each history entry. A browser would restore it before the tables have folded.
const PAUSE = 150; // milliseconds; browsers limit how often an entry may be rewritten

function save() {
  if (history.state?.scrollY !== scrollY) history.replaceState({ ...history.state, scrollY }, "");
}

function restore() {
  const top = history.state?.scrollY;
  if (top === undefined) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  else scrollTo({ top, behavior: "instant" });
}

export function restorePlace() {
  history.scrollRestoration = "manual";
  restore();
  let timer;
  addEventListener("scroll", () => {
    clearTimeout(timer);
    timer = setTimeout(save, PAUSE);
  });
  addEventListener("click", save, { capture: true });
  addEventListener("beforeunload", save);
  addEventListener("popstate", restore);
}

/** Makes a change that may resize what lies above the element, and keeps the element where it was. */
export function keepingInPlace(element, change) {
  const before = element.getBoundingClientRect().top;
  change();
  scrollBy({ top: element.getBoundingClientRect().top - before, behavior: "instant" });
}
