// Saves a card's figure on white, with the title, key and caption that the card gave it on the page.
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-image]");
  const card = button?.closest(".card");
  const plot = card?.querySelector(".js-plotly-plot");
  if (!plot) return;
  const { name, title, caption, legend } = JSON.parse(button.dataset.text);
  const layout = structuredClone(plot.layout);
  const top = 62 + 17 * caption.split("<br>").length;
  const side = legend ? 300 : 0;
  const margin = layout.margin;
  const font = { size: 17, weight: 600, color: "#1c2430" };
  Object.assign(layout, {
    paper_bgcolor: "#fff",
    width: 1100 + side,
    height: layout.height + top + 16,
    margin: { l: margin.l + 24, r: margin.r + 24 + side, t: margin.t + top, b: margin.b + 16 },
    title: { text: title, font, x: 0, y: 1, yanchor: "top", pad: { l: 24, t: 36 }, subtitle: { text: caption, font: { size: 12, color: layout.font.color } } },
    ...(legend && { showlegend: true, legend: { x: 1.03, y: 1 } }),
  });
  const format = button.dataset.image;
  const size = { width: layout.width, height: layout.height, scale: format === "png" ? 2 : 1 };
  Plotly.downloadImage({ data: plot.data, layout }, { format, filename: name, ...size });
});
