// Saves a card's figure on white, with the title, caption and key that the card gave it on the page.
document.addEventListener("click", (event) => {
  const button = event.target.closest("[data-image]");
  const plot = button?.closest(".card").querySelector(".js-plotly-plot");
  if (!plot) return;
  const { name, title, caption, key } = JSON.parse(button.dataset.text);
  const layout = structuredClone(plot.layout);
  const { margin, font } = layout;
  const top = 70 + 17 * caption.split("<br>").length;
  const side = key ? 300 : 0;
  const size = { width: 1100 + side, height: Math.max(plot.offsetHeight, 17 * key.split("<br>").length) + top + 16 };
  const beside = { xref: "paper", yref: "paper", x: 1, y: 1, xanchor: "left", yanchor: "top", xshift: margin.r + 24 };
  Object.assign(layout, size, {
    paper_bgcolor: "#fff",
    margin: { l: margin.l + 24, r: margin.r + 24 + side, t: margin.t + top, b: margin.b + 16 },
    title: {
      ...{ text: title, x: 0, y: 1, yanchor: "top", pad: { l: 24, t: 36 } },
      font: { size: 17, weight: 600, color: "#1c2430" },
      subtitle: { text: caption, font },
    },
    annotations: [...(layout.annotations ?? []), { text: key, visible: Boolean(key), align: "left", showarrow: false, ...beside }],
  });
  const format = button.dataset.image;
  Plotly.downloadImage({ data: plot.data, layout }, { format, filename: name, scale: format === "png" ? 2 : 1, ...size });
});
