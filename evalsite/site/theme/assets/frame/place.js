// Carries the reader's scroll position to the same page in another language or release.
// A position lies between two elements with ids, since ids are the same there and pixels are not.
const KEY = "evalsite-place";
const SETTLING_MS = 4000; // a page that loads its own data keeps growing for a while
const HEADINGS = "h1, h2, h3";

const content = document.querySelector("#content");
const folds = () => [...content.querySelectorAll("details")];
const readingLine = () => parseFloat(getComputedStyle(document.documentElement).scrollPaddingTop) || 0;
const topOf = (element) => element.getBoundingClientRect().top - readingLine();
const endAt = (next) => (next ? topOf(next) : topOf(content) + content.offsetHeight);
const isShown = (element) => element?.getClientRects().length && element.checkVisibility?.() !== false;

function landmarks() {
  const elements = [content, ...content.querySelectorAll("[id]:not(svg *)")].filter(isShown);
  return elements.map((element) => ({ element, top: topOf(element) })).sort((a, b) => a.top - b.top);
}

function position() {
  const marks = landmarks();
  const passed = marks.filter(({ top }) => top <= 1).reverse();
  if (!passed.length) return null;
  const next = marks[passed.length]?.element;
  return {
    passed: passed.map(({ element }) => element.id),
    next: next?.id,
    share: passed[0].top / (passed[0].top - endAt(next)) || 0,
    pixels: -passed[0].top,
    open: folds().map((fold) => fold.open),
  };
}

// The fragment for a link to here. A current fragment that names no heading holds the page's state, and is kept.
export function fragment() {
  const target = document.getElementById(location.hash.slice(1));
  if (location.hash && !target?.matches(HEADINGS)) return location.hash;
  const heading = landmarks().findLast(({ element, top }) => top < innerHeight / 4 && element.matches(HEADINGS));
  return heading && scrollY && heading.element.tagName !== "H1" ? `#${heading.element.id}` : "";
}

// Saves the position for the next page. Where storage is forbidden, the fragment leads to the heading above.
export function leaveFor(address, isSame = true) {
  const saved = { path: new URL(address).pathname, isSame, position: isSame ? position() : null };
  try {
    sessionStorage.setItem(KEY, JSON.stringify(saved));
  } catch {}
}

function takeSaved() {
  try {
    const saved = JSON.parse(sessionStorage.getItem(KEY));
    sessionStorage.removeItem(KEY);
    return saved?.path === location.pathname ? saved : null;
  } catch {
    return null;
  }
}

function scrollToPosition({ passed, next, share, pixels, open }) {
  if (folds().length === open.length) folds().forEach((fold, at) => (fold.open ||= open[at]));
  const start = passed.map((id) => document.getElementById(id)).find(isShown);
  const following = document.getElementById(next);
  const beyond = next && !isShown(following) ? pixels : share * (endAt(following) - topOf(start));
  scrollBy(0, topOf(start) + (start.id === passed[0] ? beyond : 0));
}

// Holds the position while the page settles, until the reader acts.
function hold(place) {
  const restore = () => scrollToPosition(place);
  const observer = new ResizeObserver(restore);
  const settled = new AbortController();
  const { signal } = settled;
  observer.observe(content);
  signal.addEventListener("abort", () => observer.disconnect());
  // By then the browser, and the page's own script, have scrolled to the fragment.
  addEventListener("load", () => requestAnimationFrame(restore), { signal });
  for (const type of ["wheel", "touchstart", "pointerdown", "keydown"]) {
    addEventListener(type, () => settled.abort(), { signal, passive: true });
  }
  setTimeout(() => settled.abort(), SETTLING_MS);
}

const saved = takeSaved();
if (saved?.position) hold(saved.position);
if (saved && !saved.isSame) document.querySelector(".page-lacking").hidden = false;
