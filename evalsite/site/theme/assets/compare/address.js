// The comparison's state is its address: ?a=MODEL&b=MODEL, and for each open list
// &open=KEY, with any of KEY.category, KEY.higher (a, b or same), KEY.page and KEY.id.
import { index } from "./page.js";

const FIELDS = ["category", "higher", "page", "id"];
const lists = index.tables.flatMap((table) => table.questions ?? []);
let onChange;

/** The two models that the address names. A missing one defaults to the highest model not on the other side. */
export function chosenPair() {
  const query = new URLSearchParams(location.search);
  const highestBut = (name) => index.models.find((model) => model.id !== name).id;
  const a = query.get("a") || highestBut(query.get("b"));
  return [a, query.get("b") || highestBut(a)];
}

/** What each open list shows, by its key. A list's anchor opens it too. */
export function openLists() {
  const query = new URLSearchParams(location.search);
  const isOpen = ({ key, anchor }) => query.getAll("open").includes(key) || location.hash === `#${anchor}`;
  const view = (key) => Object.fromEntries(FIELDS.map((field) => [field, query.get(`${key}.${field}`) ?? ""]));
  return new Map(lists.filter(isOpen).map(({ key }) => [key, view(key)]));
}

export function addressOf([a, b], open) {
  const query = new URLSearchParams({ a, b });
  for (const [key, view] of open) {
    query.append("open", key);
    for (const field of FIELDS.filter((each) => view[each])) query.set(`${key}.${field}`, view[field]);
  }
  return `?${query}`;
}

/** This address with another view of one list. Without a view, that list is closed. */
export function addressWith(key, view) {
  const open = openLists();
  if (view) open.set(key, view);
  else open.delete(key);
  return addressOf(chosenPair(), open);
}

/** The state that Back and reload restore, but that a copied address must not carry. */
export const remembered = () => history.state ?? {};
export const remember = (facts) => history.replaceState({ ...remembered(), ...facts }, "");

export function go(address) {
  remember({ scrolled: scrollY });
  if (new URL(address, location.href).href !== location.href) history.pushState(remembered(), "", address);
  return onChange();
}

export function followAddress(show) {
  onChange = show;
}
