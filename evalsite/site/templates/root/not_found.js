// The script of 404.html, where it is inlined after assets/frame/releases.js. It says why a page is missing, and where to find it.
const DEEPEST_PREFIX = 8;
const MOST_RELEASES_ASKED = 24;
const MOST_OFFERED = 6;
const DRAFT_NAME = /^\d{4}-\d\d-\d\d(\.\d+)?$/;

const main = document.querySelector("main");
const releases = JSON.parse(main.dataset.releases); // newest first
const available = releases.filter((release) => !release.isRetracted);
const sections = [...main.children];
const exists = (url) => fetch(url, { method: "HEAD" }).then((response) => response.ok, () => false);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function readable(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

// The site's own address if this one lies under it, or else the deepest folder above that has a list of releases.
async function findTop() {
  const { url } = main.dataset;
  if (url && location.href.startsWith(url)) return url;
  const above = pageAndParents(location.pathname).slice(0, -1).slice(-DEEPEST_PREFIX);
  const tops = above.map((path) => location.origin + path);
  const lists = await Promise.all(tops.map((top) => readJson(`${top}versions.json`)));
  return tops.find((_, at) => Array.isArray(lists[at]));
}

// The address as a release's name, a language's section, and a page or file. It may lack the first two.
function parseAddress(top) {
  const parts = (location.origin + location.pathname).slice(top.length).split("/").filter(Boolean);
  const isName = parts[0] === "latest" || DRAFT_NAME.test(parts[0]) || releases.some(({ name }) => name === parts[0]);
  const name = isName ? parts.shift() : null;
  const section = sections.find(({ lang }) => lang === parts[0]);
  if (section) parts.shift();
  if (parts.at(-1) === "index.html") parts.pop();
  const isFile = /\.[a-z]+$/.test(parts.at(-1) ?? "");
  return { name, section: section ?? (name && sections[0]), page: parts.join("/") + (parts.length && !isFile ? "/" : "") };
}

function editDistance(first, second) {
  let row = [...Array(second.length + 1).keys()];
  for (const [at, letter] of first.split("").entries()) {
    const next = [at + 1];
    second.split("").forEach((other, n) => next.push(Math.min(next[n] + 1, row[n + 1] + 1, row[n] + (letter !== other))));
    row = next;
  }
  return row.at(-1);
}

// The page that a mistyped one stands for, or else the nearest page above it.
async function nearbyPage(release, folder, page) {
  const files = Object.keys((await readJson(`${release}contents.json`))?.files ?? {});
  const pages = files.filter((file) => file.startsWith(folder) && file.endsWith("/index.html"))
    .map((file) => file.slice(folder.length, -"index.html".length));
  const typed = readable(page).toLowerCase().slice(0, 200);
  const ranked = pages.map((each) => [editDistance(typed, each.replace(/--[0-9a-f]{10}\//, "/")), each]).sort(([a], [b]) => a - b);
  const [distance, closest] = ranked[0] ?? [];
  if (distance <= Math.min(3, typed.length / 5)) return { key: "meant", page: closest.split("/").map(encodeURIComponent).join("/") };
  const parent = pageAndParents(page).find((each) => each && pages.includes(each));
  return parent && { key: "above", page: parent };
}

// The wording's keys for a heading and a sentence, and links to offer.
async function explain(top, { name, page }, language) {
  const named = name === "latest" ? available[0] : releases.find((release) => release.name === name);
  const folderOf = (release) => release.folders[language] ?? "";
  const addressOf = (release) => `${top}${release.name}/`;
  const offer = (key, release, address) => ({ key, name: release.name, address });

  async function samePage(release) {
    const place = { folder: folderOf(release), page, search: location.search };
    // Files exist once, beside the first language.
    const plain = addressOf(release) + (/[^/]$/.test(page) ? "" : place.folder) + page;
    const key = release === available[0] ? "in_latest" : "in_release";
    if (await exists(plain)) return offer(key, release, plain + location.search + location.hash);
    if (!named || named.isRetracted || !page.startsWith("models/")) return null;
    const { address, isSame } = await counterpart(place, addressOf(named), addressOf(release));
    return isSame && offer(key, release, address + location.hash);
  }

  const others = available.filter((release) => release !== named).slice(0, page ? MOST_RELEASES_ASKED : 1);
  const offers = (await Promise.all(others.map(samePage))).filter(Boolean).slice(0, MOST_OFFERED);
  if (named?.isRetracted) {
    const notice = offer("notice", named, addressOf(named) + folderOf(named));
    return { title: "retracted_title", why: "retracted", name, offers: [notice, ...offers.slice(0, 1)] };
  }
  if (name && name !== "latest" && !named) return { why: "draft", name, offers: offers.slice(0, 1) };
  const release = named ?? available[0];
  if (!release) return { offers };
  const home = addressOf(release) + folderOf(release);
  if (offers.length) return named ? { why: "elsewhere", name: named.name, offers } : { offers: offers.slice(0, 1) };

  const nearby = await nearbyPage(addressOf(release), folderOf(release), page);
  // latest/ has no page for a model that has become private.
  const within = name && name !== "latest" ? home : `${top}latest/${sections.find(({ lang }) => lang === language).dataset.folder}`;
  if (nearby && (await exists(within + nearby.page))) {
    offers.push(offer(nearby.key, release, within + nearby.page + (nearby.key === "meant" ? location.search + location.hash : "")));
  } else if (name === null && /\/./.test(page)) {
    // The first part may be a release's name, mistyped.
    return explain(top, { page: page.slice(page.indexOf("/") + 1) }, language);
  }
  return { offers };
}

function choose(section) {
  for (const each of sections) each.hidden = each !== section;
  document.documentElement.lang = section.lang;
  document.title = `${section.querySelector("h1").textContent} - ${section.dataset.site}`;
}

async function fillIn(section, top, asked) {
  const words = JSON.parse(section.dataset.words);
  const say = (key, name) => words[key].replace("{name}", () => name);
  const { title = "title", why = "mistyped", name, offers } = await explain(top, asked, section.lang);
  section.querySelector("h1").textContent = say(title, name);
  const address = make("code", { textContent: readable(location.pathname) });
  section.querySelector(".lede").replaceChildren(address, say(why, name));
  section.querySelector(".cards").replaceChildren(...offers.map((each) => {
    const card = make("a", { className: "card", href: each.address });
    card.append(make("strong", { textContent: say(each.key, each.name) }), make("code", { textContent: readable(each.address.slice(top.length)) }));
    return card;
  }));
  if (!section.hidden) choose(section);
}

const preferred = navigator.languages.map((tag) => sections.find(({ lang }) => tag.startsWith(lang))).find(Boolean);
choose(preferred ?? sections[0]);
const top = await findTop();
const asked = top && parseAddress(top);
for (const link of top ? main.querySelectorAll("[data-path]") : []) link.href = top + link.dataset.path;

function show(section) {
  choose(section);
  if (top) fillIn(section, top, asked);
}

for (const button of main.querySelectorAll("button")) {
  button.hidden = false;
  button.addEventListener("click", () => show(sections.find(({ lang }) => lang === button.lang)));
}
show(asked?.section || preferred || sections[0]);
