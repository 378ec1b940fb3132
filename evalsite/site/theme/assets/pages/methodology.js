// The contents mark the part that is being read. On a phone they are a menu, which names that part.
const contents = document.querySelector(".method-contents");
const menu = contents.querySelector("details");
const lists = [contents.firstElementChild, menu.lastElementChild];
const linksOf = (list) => [...list.querySelectorAll("li a")];
const headings = linksOf(lists[0]).map((link) => document.getElementById(link.hash.slice(1)));
let marked;

function centre(list) {
  list.scrollTop = linksOf(list)[marked].offsetTop - list.clientHeight / 2;
}

function mark() {
  const isAtEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
  const line = isAtEnd ? innerHeight : innerHeight / 3;
  const passed = Math.max(headings.findLastIndex((each) => each.getBoundingClientRect().top < line), 0);
  if (passed === marked) return;
  marked = passed;
  for (const list of lists) {
    linksOf(list).forEach((link, at) => (link.ariaCurrent = at === marked ? "location" : null));
    centre(list);
  }
  menu.querySelector(".here").textContent = headings[marked].textContent;
}

menu.addEventListener("toggle", () => centre(lists[1]));
addEventListener("click", (event) => {
  if (!menu.contains(event.target) || event.target.closest("a")) menu.open = false;
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape") menu.open = false;
});
addEventListener("scroll", mark, { passive: true });
mark();
