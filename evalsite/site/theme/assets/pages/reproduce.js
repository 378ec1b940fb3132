// The copy button of each snippet.
for (const snippet of document.querySelectorAll(".snippet")) {
  const button = snippet.querySelector("button");
  const code = snippet.querySelector("code");
  const label = button.textContent;
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(code.textContent + "\n");
      button.textContent = button.dataset.copied;
    } catch {
      // A page served without HTTPS has no clipboard.
      getSelection().selectAllChildren(code);
      button.textContent = button.dataset.selected;
    }
    setTimeout(() => (button.textContent = label), 2500);
  });
}
