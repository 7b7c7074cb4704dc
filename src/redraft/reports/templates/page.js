// Taking the best draft away, and printing. Any page may lack the elements that this acts on.
const takers = {
  async copy({ text }, button) {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(document.querySelector("#best .draft"));
      button.textContent = "Selected: copy it with the keyboard";
    }
  },
  download({ name, text }) {
    const link = document.createElement("a");
    link.download = name;
    link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
    link.click();
  },
};

document.addEventListener("click", ({ target }) => {
  const take = takers[target.dataset?.take];
  take?.(JSON.parse(document.getElementById("best-file").textContent), target);
});

// Paper cannot be clicked open.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details.card:not([open])");
  for (const card of closed) card.open = true;
  addEventListener("afterprint", () => closed.forEach((card) => (card.open = false)), { once: true });
});
