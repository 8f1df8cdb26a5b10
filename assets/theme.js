// Light or dark: as the system has it, until the reader chooses.
(() => {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { dataset } = document.documentElement;
  const apply = () => (dataset.theme = localStorage.getItem("diatlas-theme") ?? (system.matches ? "dark" : "light"));

  apply();
  system.addEventListener("change", apply);
  document.addEventListener("click", (event) => {
    if (!event.target.closest("button.theme")) return;
    localStorage.setItem("diatlas-theme", dataset.theme === "dark" ? "light" : "dark");
    apply();
  });
})();
