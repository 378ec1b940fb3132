// The header: its menus, the language switch and the release selector.
const tabs = document.querySelector(".tabs");
const tab = tabs.querySelector("[aria-current]");
if (tab) tabs.scrollLeft = tab.offsetLeft - (tabs.clientWidth - tab.clientWidth) / 2;

for (const menu of document.querySelectorAll(".md-header .dropdown")) {
  addEventListener("click", (event) => {
    if (!menu.contains(event.target)) menu.open = false;
  });
  addEventListener("keydown", (event) => {
    if (event.key === "Escape") menu.open = false;
  });
}

// Other scripts change the address without an event, so it is read when the link is used.
for (const link of document.querySelectorAll(".other-language")) {
  for (const type of ["pointerdown", "focus", "click"]) {
    link.addEventListener(type, () => {
      link.search = location.search;
      link.hash = location.hash;
    });
  }
}

const MODEL_IDS = "model-ids.json";
const selector = document.querySelector(".releases");
const { top, rendition, folder, page, latest } = selector.dataset;
const address = (path) => new URL(top + path, location.href).href;
const read = (url) =>
  fetch(url, { cache: "no-cache" })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);

// This page and its query in another release, where models may have had other ids.
async function placeIn(release, contents) {
  const lists = contents?.files[MODEL_IDS] ? [address(`${encodeURIComponent(rendition)}/`), release] : [];
  const [ours, theirs] = await Promise.all(lists.map((each) => read(each + MODEL_IDS)));
  const ids = (model) => [model.id, ...model.formerly];
  const query = new URLSearchParams(location.search);
  let [path, search] = [page, location.search];
  for (const model of (theirs && ours) ?? []) {
    if (theirs.some(({ id }) => id === model.id)) continue;
    const other = theirs.find((each) => ids(each).some((id) => ids(model).includes(id)));
    if (!other) continue;
    if (page === model.page) path = other.page;
    for (const key of ["model", "a", "b"].filter((each) => query.get(each) === model.id)) {
      query.set(key, other.id);
      search = `?${query}`;
    }
  }
  return { path, search };
}

// Stay on the same page, if the other release has it.
async function openSamePage(event, release) {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const contents = await read(release + "contents.json");
  const { path, search } = await placeIn(release, contents);
  const exists = contents?.files[folder + decodeURIComponent(path) + "index.html"];
  location.href = release + folder + (exists ? path + search + location.hash : "");
}

// Releases are listed when a page is read, so that old pages know new ones.
for (const { version, title, aliases } of (await read(address("versions.json"))) ?? []) {
  const release = address(encodeURIComponent(version) + "/");
  const link = document.createElement("a");
  link.href = release + folder;
  link.textContent = title;
  link.addEventListener("click", (event) => openSamePage(event, release));
  if (version === rendition) link.setAttribute("aria-current", "true");
  if (aliases.includes("latest")) link.appendChild(document.createElement("small")).textContent = latest;
  const item = document.createElement("li");
  item.append(link);
  selector.querySelector(".all").before(item);
}
