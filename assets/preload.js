// Plotly takes about a second to load, and the first pages have no figure. So it is loaded while they are read.
(() => {
  const DELAY = 1500; // milliseconds

  function loadPlotly() {
    // A Graph waits for whatever has this name, and would otherwise load a second copy. The script replaces it.
    return (window.Plotly ??= new Promise((resolve, reject) => {
      const src = window._dashPlotlyJSURL;
      const begunByGraph = document.querySelector(`script[src="${src}"]`);
      const script = begunByGraph ?? document.head.appendChild(Object.assign(document.createElement("script"), { src }));
      script.addEventListener("load", resolve);
      script.addEventListener("error", (error) => (script.remove(), delete window.Plotly, reject(error)));
    }));
  }

  document.addEventListener("drawn", () => {
    if (!document.querySelector(".state")) setTimeout(() => loadPlotly().catch?.(() => {}), DELAY);
  });

  window.diatlas = { ...window.diatlas, loadPlotly };
})();
