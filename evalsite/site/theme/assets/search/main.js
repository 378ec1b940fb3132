// The search dialog. The index, and the code that ranks it, load when it is first opened.
const MOST_SHOWN = 40;
const EXCERPT = { before: 30, length: 140 };

const dialog = document.querySelector(".site-search");
const opener = document.querySelector(".open-search");
const [input, status, list] = ["input", "p", "ol"].map((tag) => dialog.querySelector(tag));
const { root, hint, found, closest, none, failed } = dialog.dataset;
let loading;

function index() {
  loading ??= Promise.all([import("./ranking.js"), fetch(root + "search-index.json").then((response) => response.json())])
    .then(([{ Index }, rows]) => new Index(rows))
    .catch(() => (loading = null));
  return loading;
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function result([kind, title, path, text], anyTerm) {
  const marked = (words) => words.split(anyTerm).map((part, n) => (n % 2 ? element("mark", part) : part));
  const start = Math.max(0, text.search(anyTerm) - EXCERPT.before);
  const end = start + EXCERPT.length;
  const excerpt = (start ? "…" : "") + text.slice(start, end) + (end < text.length ? "…" : "");
  const link = element("a", element("b", ...marked(title)), element("small", kind), element("span", ...marked(excerpt)));
  link.href = root + path;
  return element("li", link);
}

async function search(event) {
  const loaded = await index();
  const query = input.value.trim();
  const { rows = [], isExact, marks } = loaded && query ? loaded.find(query) : {};
  // Pinyin that is still being composed finds nothing, and must not clear the list.
  if (event?.isComposing && !isExact) return;
  list.replaceChildren(...rows.slice(0, MOST_SHOWN).map((row) => result(row, marks)));
  if (!loaded) status.textContent = failed;
  else if (!query) status.textContent = hint;
  else status.textContent = rows.length ? `${isExact ? found : closest} ${rows.length}` : none;
}

function open() {
  dialog.showModal();
  input.select();
  search();
}

opener.hidden = false;
opener.addEventListener("click", open);
for (const type of ["input", "compositionend"]) input.addEventListener(type, search);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || dialog.open || event.target.closest("input, select, textarea")) return;
  event.preventDefault();
  open();
});
dialog.addEventListener("click", (event) => {
  if (event.target === dialog || event.target.closest("a, button")) dialog.close();
});
dialog.addEventListener("keydown", (event) => {
  // These keys belong to the input method. Safari marks the Enter that ends a composition only by its code.
  if (event.isComposing || event.keyCode === 229) return;
  const stops = [input, ...list.querySelectorAll("a")];
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (step) stops[stops.indexOf(event.target) + step]?.focus();
  else if (event.key === "Enter" && event.target === input) stops[1]?.click();
  else if (event.key === "Escape") dialog.close();
  else return;
  event.preventDefault();
});
