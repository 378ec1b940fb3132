// The light or dark colour scheme. This script runs before the page is drawn, so that a reader's choice does not flash.
(() => {
  const KEY = "evalsite-colours";
  const root = document.documentElement;
  // Storage may be forbidden; the choice then lasts for one page.
  try {
    root.style.colorScheme = localStorage.getItem(KEY) ?? "";
  } catch {}

  addEventListener("DOMContentLoaded", () => {
    const button = document.querySelector("button.colours");
    if (!button) return; // 404.html has none
    button.hidden = false;
    button.addEventListener("click", () => {
      const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
      root.style.colorScheme = (root.style.colorScheme || system) === "dark" ? "light" : "dark";
      try {
        localStorage.setItem(KEY, root.style.colorScheme);
      } catch {}
    });
  });
})();
