// Following a link to one example. Without this, the browser still goes to the answer or its note.

const unknown = document.querySelector(".no-example");
const anchor = () => (/^#answer-\w+$/.test(location.hash) ? location.hash.slice(1) : null);
const linked = () => anchor() && document.querySelector(`.answer[data-anchor="${anchor()}"]`);

/** Scrolls to an example, with its question if the screen has room for both. */
function bringIntoView(answer) {
  const example = answer.closest(".example");
  const questionHeight = answer.getBoundingClientRect().top - example.getBoundingClientRect().top;
  (questionHeight < innerHeight / 2 ? example : answer).scrollIntoView();
}

function follow() {
  unknown.hidden = !anchor() || document.getElementById(anchor()) !== null;
  if (!unknown.hidden) unknown.scrollIntoView({ block: "center" });
  else if (linked() && !linked().closest(".content-note:not([open])")) bringIntoView(linked());
}

// Without a site URL in the settings, the links to report a grade have only a relative address.
for (const { dataset: { reportedAs }, href, nextElementSibling: report } of document.querySelectorAll("[data-reported-as]")) {
  const text = report.querySelector(".verbatim");
  if (text) text.textContent = text.textContent.replace(reportedAs, () => href);
  else report.href = report.href.replace(encodeURIComponent(reportedAs), encodeURIComponent(href));
}
for (const note of document.querySelectorAll(".content-note")) {
  note.addEventListener("toggle", () => note.open && note.contains(linked()) && bringIntoView(linked()));
}
addEventListener("hashchange", follow);
// After the browser's own jump. On Back or a reload it restores the reader's place instead.
addEventListener("load", () => {
  const isNew = performance.getEntriesByType("navigation")[0]?.type === "navigate";
  if (isNew || !linked()) requestAnimationFrame(follow);
});
