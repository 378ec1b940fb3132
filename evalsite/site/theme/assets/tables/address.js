// The query of the page's address, which is the only record of what the reader has chosen.
export const FILTER_NAMES = ["name", "maker", "region", "access", "license", "size", "released", "context", "price", "cost"];

// On `pageshow`, a browser may have put its own memory of the form's fields over ours.
const CHANGES = ["addresswritten", "popstate", "pageshow"];

export const read = (key) => new URLSearchParams(location.search).get(key) ?? "";

/** Sets parameters, and removes those whose value is empty. */
export function write(values) {
  const address = new URL(location);
  for (const [key, value] of Object.entries(values)) {
    if (value) address.searchParams.set(key, value);
    else address.searchParams.delete(key);
  }
  history.replaceState(history.state, "", address);
  dispatchEvent(new Event("addresswritten"));
}

/** Calls the listener now, and whenever the address may have changed. */
export function onChange(listener) {
  for (const type of CHANGES) addEventListener(type, listener);
  listener();
}
