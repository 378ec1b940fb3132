// The reader's filters follow them to the other tabs, also by way of a page that has no table.
import { FILTER_NAMES, onChange, read } from "../tables/address.js";

const CARRIED = [...FILTER_NAMES, "all", "intervals"];
const tabs = new Set([...document.querySelectorAll(".pages a")].map((tab) => tab.pathname));
const links = [...document.querySelectorAll(".brand, .pages a, #content a[href]:not([href^='#'], tbody a)")]
  .filter((link) => link.origin === location.origin && tabs.has(link.pathname));

onChange(() => {
  for (const link of links) {
    const query = new URLSearchParams(link.search);
    for (const key of CARRIED) {
      query.delete(key); // so that a view has one address, in whatever order it was chosen
      if (read(key)) query.set(key, read(key));
    }
    if (`${query}` !== link.search.slice(1)) link.search = query;
  }
});
