// Filters, sorting and views for a page's standings. The address holds the state, and all else follows it.
import { onChange, read, write } from "./address.js";
import { all, form } from "./dom.js";
import { Filters } from "./filters.js";
import { restorePlace } from "./place.js";
import { Standings } from "./standings.js";
import { Toolbar } from "./toolbar.js";
import { Views } from "./views.js";

const tables = all(".standings[data-key]").map((table) => new Standings(table));
const rows = tables.flatMap((table) => table.rows);
const filters = new Filters(rows);
const toolbar = new Toolbar(filters, rows);
const panels = all(".ranked[data-views]").map((panel) => new Views(panel));
const intervalBoxes = all(".show-intervals input");

function render() {
  filters.readAddress();
  toolbar.render();
  for (const box of intervalBoxes) box.checked = Boolean(read("intervals"));
  for (const panel of panels) panel.render();
  for (const table of tables) table.render(filters);
  for (const mark of all(".chart [data-model]")) mark.classList.toggle("filtered-out", !filters.passes(mark));
}

for (const box of intervalBoxes) box.addEventListener("change", () => write({ intervals: box.checked && "1" }));
filters.readAddress();
form.hidden = new Set(rows.map((row) => row.dataset.model)).size < 2 && !filters.chosen.length;
onChange(render);
restorePlace();
