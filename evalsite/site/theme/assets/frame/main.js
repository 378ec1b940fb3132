// The header: its menus, the language switch, the release selector and the link to the latest results.
import { fragment, leaveFor } from "./place.js";
import { counterpart, readJson } from "./releases.js";

const header = document.querySelector(".md-header");
const tabs = document.querySelector(".tabs");
const tab = tabs.querySelector("[aria-current]");
if (tab) tabs.scrollLeft = tab.offsetLeft - (tabs.clientWidth - tab.clientWidth) / 2;

const watchTabs = (changes) => header.classList.toggle("above-tabs", changes.at(-1).isIntersecting);
header.classList.add("above-tabs");
new IntersectionObserver(watchTabs, { rootMargin: `-${header.offsetHeight + 12}px 0px 0px` }).observe(tabs);

for (const menu of document.querySelectorAll(":is(.md-header, .tab-row) .dropdown")) {
  addEventListener("click", (event) => {
    if (!menu.contains(event.target)) menu.open = false;
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") menu.open = false;
  });
}

// Other scripts change the address without an event, so it is read when a link is about to be used.
function beforeUse(link, update) {
  for (const type of ["pointerenter", "pointerdown", "focus", "click"]) link.addEventListener(type, update);
}

const opensElsewhere = (event) => event.ctrlKey || event.metaKey || event.shiftKey;

for (const link of document.querySelectorAll(".other-language")) {
  beforeUse(link, () => Object.assign(link, { search: location.search, hash: fragment() }));
  link.addEventListener("click", (event) => opensElsewhere(event) || leaveFor(link.href));
}

const selector = document.querySelector(".releases");
const { top, release, folder, page, latest } = selector.dataset;
const addressOf = (name) => new URL(`${top}${encodeURIComponent(name)}/`, location.href).href;

// Makes the link lead to this page in another release. Returns the function that looks the page up there.
function leadTo(name, link) {
  const known = new Map(); // by query
  async function update() {
    const { search } = location;
    if (!known.has(search)) known.set(search, counterpart({ folder, page, search }, addressOf(release), addressOf(name)));
    const { address, isSame } = await known.get(search);
    link.href = address + (isSame ? fragment() : "");
    return isSame;
  }
  beforeUse(link, update);
  link.addEventListener("click", async (event) => {
    if (opensElsewhere(event)) return;
    event.preventDefault();
    const isSame = await update();
    selector.open = false;
    if (name === release) return;
    leaveFor(link.href, isSame);
    location.assign(link.href);
  });
  return update;
}

// Releases are listed when a page is read, so that old pages know new ones.
const releases = (await readJson(`${top}versions.json`)) ?? [];
for (const { version, title, aliases } of releases) {
  const link = document.createElement("a");
  link.href = addressOf(version) + folder;
  link.textContent = title;
  leadTo(version, link);
  if (version === release) link.setAttribute("aria-current", "true");
  if (aliases.includes("latest")) link.appendChild(document.createElement("small")).textContent = latest;
  const item = document.createElement("li");
  item.append(link);
  selector.querySelector(".all").before(item);
}

const newest = releases[0]?.version;
if (newest && newest !== release) {
  const notice = document.querySelector(".older");
  notice.querySelector("span").hidden = await leadTo(newest, notice.querySelector("a"))();
}
