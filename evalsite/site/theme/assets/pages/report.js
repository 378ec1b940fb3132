const button = document.querySelector(".report .print");
button.addEventListener("click", () => window.print());
button.hidden = false;
