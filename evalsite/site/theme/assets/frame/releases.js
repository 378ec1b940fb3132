// Finding a page's counterpart in another release. 404.html includes this file, so it imports nothing.
const MODEL_IDS = "model-ids.json";
const MODEL_KEYS = ["model", "a", "b"]; // of a query; as in redirect.html

export const readJson = (url) =>
  fetch(url, { cache: "no-cache" })
    .then((response) => (response.ok ? response.json() : null))
    .catch(() => null);

// A page and its query in the release at the address `to`, where models may have other ids than at `from`.
async function renamed(page, search, from, to) {
  const [ours, theirs] = await Promise.all([from, to].map((release) => readJson(release + MODEL_IDS)));
  const ids = (model) => [model.id, ...model.formerly];
  const query = new URLSearchParams(search);
  const found = { page, search };
  for (const model of (theirs && ours) ?? []) {
    if (theirs.some(({ id }) => id === model.id)) continue;
    const other = theirs.find((each) => ids(each).some((id) => ids(model).includes(id)));
    if (!other) continue;
    if (page === model.page) found.page = other.page;
    for (const key of MODEL_KEYS.filter((each) => query.get(each) === model.id)) {
      query.set(key, other.id);
      found.search = `?${query}`;
    }
  }
  return found;
}

// "models/a/" gives itself, "models/" and "".
export const pageAndParents = (page) =>
  page.split("/").map((_, depth, parts) => parts.slice(0, depth).map((part) => `${part}/`).join("")).reverse();

// The address of the page in the release at `to`. If `isSame` is false, it is that of the nearest page above.
export async function counterpart({ folder, page, search }, from, to) {
  const contents = await readJson(`${to}contents.json`);
  if (!contents) return { address: to + folder + page + search, isSame: true };
  const has = (path) => `${decodeURIComponent(path)}index.html` in contents.files;
  const home = to + (has(folder) ? folder : "");
  const wanted = from && MODEL_IDS in contents.files ? await renamed(page, search, from, to) : { page, search };
  const nearest = pageAndParents(wanted.page).find((each) => has(home.slice(to.length) + each)) ?? "";
  const isSame = nearest === wanted.page;
  return { address: home + nearest + (isSame ? wanted.search : ""), isSame };
}
