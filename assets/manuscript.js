// Packs a report's figures and tables into one zip, at a journal's column widths. The report and the dashboard share it.
(() => {
  const WIDTHS = { half: 84, whole: 174 }; // millimetres
  const [LEAST_PIXELS, LEAST_POINTS] = [11, 7]; // the smallest type on screen, and what it becomes in print
  const MM_A_PIXEL = (LEAST_POINTS / LEAST_PIXELS) * (25.4 / 72);
  const TALLEST = 234 / MM_A_PIXEL;
  const FONT = "Arial, Helvetica, sans-serif";
  const KEY_LINE = 17;
  const textOf = (element) => element?.textContent.replace(/\s+/g, " ").trim() ?? "";

  function add(parent, name, attributes, text = "") {
    const element = parent.appendChild(parent.ownerDocument.createElementNS(parent.namespaceURI, name));
    for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
    element.textContent = text;
    return element;
  }

  // A copy of a figure's settings with a typeface that every journal has, and no type too small.
  function forPrint(figure) {
    return JSON.parse(JSON.stringify(figure), (key, value) => {
      if (!key.endsWith("font")) return value;
      return { ...value, family: FONT, ...(value.size < LEAST_PIXELS && { size: LEAST_PIXELS }) };
    });
  }

  function keyOf(card) {
    return [...card.querySelectorAll(".key li")].map((entry) => {
      const mark = textOf(entry.querySelector(".badge"));
      const words = [mark, textOf(entry).slice(mark.length).replace(/^●/, "").trim()].filter(Boolean).join(" · ");
      const swatch = entry.querySelector("[style]")?.style; // a badge, or a dot
      return { words, colour: swatch?.backgroundColor || swatch?.color };
    });
  }

  // Writes the key under the figure, and returns its bottom.
  function drawKey(svg, entries, width, top) {
    const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `${LEAST_PIXELS}px ${FONT}` });
    const type = { style: `font-family: ${FONT}; font-size: ${LEAST_PIXELS}px`, fill: "#1c2430" };
    let [x, y] = [Infinity, top];
    for (const { words, colour } of entries) {
      const indent = colour ? 14 : 0;
      const lines = [""];
      for (const word of words.split(" ")) {
        if (lines.at(-1) && ruler.measureText(lines.at(-1) + word).width > width - 16 - indent) lines.push("");
        lines[lines.length - 1] += `${word} `;
      }
      for (const [at, line] of lines.entries()) {
        const needed = indent + ruler.measureText(line).width;
        if (at || !colour || x + needed > width - 8) [x, y] = [8, y + KEY_LINE];
        if (colour && !at) add(svg, "rect", { x, y: y - 9, width: 10, height: 10, fill: colour });
        add(svg, "text", { x: x + indent, y, ...type }, line.trim());
        x += needed + 12;
      }
    }
    return y + 6;
  }

  async function drawFigure(card, figure, synthetic) {
    const { data, layout } = forPrint(figure);
    const millimetres = card.closest(".half") ? WIDTHS.half : WIDTHS.whole;
    const width = Math.floor(millimetres / MM_A_PIXEL);
    const key = keyOf(card);
    const natural = layout.meta?.aspect ? width / layout.meta.aspect : layout.height;
    const height = Math.round(Math.min(natural, TALLEST - KEY_LINE * (key.length + 2)));
    Object.assign(layout, { width, height, uniformtext: { mode: "show", minsize: LEAST_PIXELS } }, key.length && { showlegend: false });
    const text = await Plotly.toImage({ data, layout }, { format: "svg", width, height, imageDataOnly: true });
    const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    const bottom = drawKey(svg, synthetic ? [...key, { words: synthetic }] : key, width, height);
    svg.prepend(add(svg, "rect", { width, height: bottom, fill: "#fff" }));
    svg.setAttribute("viewBox", `0 0 ${width} ${bottom}`);
    svg.setAttribute("width", `${millimetres}mm`);
    svg.setAttribute("height", `${((millimetres * bottom) / width).toFixed(1)}mm`);
    return new XMLSerializer().serializeToString(svg);
  }

  function caption(card, synthetic) {
    const key = keyOf(card).map(({ words }) => words);
    const parts = [card.querySelector("h4"), card.querySelector("figcaption p"), card.querySelector("footer p").lastChild, ...card.querySelectorAll(".not-run")];
    const sentences = [...parts.map(textOf), key.join("; "), card.dataset.context.replaceAll("\n", ". "), synthetic].filter(Boolean);
    return sentences.map((each) => each.replace(/([^.?])$/, "$1.")).join(" ");
  }

  // A card's tables, bare of the page's colours and layout, which a word processor would keep.
  function plainTable(card, words) {
    const table = document.createElement("table");
    table.border = 1;
    table.cellPadding = 4;
    table.style.borderCollapse = "collapse";
    table.createCaption().textContent = words;
    for (const row of card.querySelectorAll("tr")) {
      const copied = table.insertRow();
      for (const cell of row.cells) {
        const align = cell.matches(".text") ? "left" : "right";
        // A spreadsheet would run a cell that opens like a formula.
        const textContent = textOf(cell).replace(/^[=+@-]/, "'$&");
        copied.append(Object.assign(document.createElement(cell.tagName), { textContent, colSpan: cell.colSpan, align }));
      }
    }
    return table;
  }

  async function filesOf(report, tell) {
    const charts = JSON.parse(report.getElementById("charts").textContent);
    const cards = [...report.querySelectorAll(".card:not([hidden])")];
    const synthetic = textOf(report.querySelector(".synthetic"));
    const [files, captions, tables] = [new Map(), [], []];
    for (const [at, card] of cards.entries()) {
      tell(`${at + 1} of ${cards.length}`);
      const { name, csv, figure } = charts[card.dataset.chart];
      const stem = `${figure ? "figure" : "table"}-${card.dataset.number.padStart(2, "0")}-${name.replace("diatlas-", "")}`;
      captions.push(caption(card, synthetic));
      if (figure) files.set(`figures/${stem}.svg`, await drawFigure(card, figure, synthetic));
      if (card.querySelector("tr")) tables.push(plainTable(card, captions.at(-1)).outerHTML);
      files.set(`${figure ? "figures" : "tables"}/${stem}.csv`, csv);
    }
    files.set("captions.txt", `${[textOf(report.querySelector(".note")), ...captions].join("\n\n")}\n`);
    files.set("tables.html", `<!doctype html><meta charset="utf-8"><title>Tables</title>\n${tables.join("<br>\n")}\n`);
    return { files, name: `diatlas-manuscript${synthetic ? "-synthetic" : ""}.zip` };
  }

  const CRC = Array.from({ length: 256 }, (_, byte) => [...Array(8)].reduce((sum) => (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0), byte));
  const crc32 = (bytes) => ~bytes.reduce((sum, byte) => CRC[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
  const two = (...numbers) => numbers.flatMap((number) => [number & 255, (number >>> 8) & 255]);
  const four = (...numbers) => numbers.flatMap((number) => two(number, number >>> 16));

  // The zip format, without compression: each file under its header, then a directory of them.
  function zip(files) {
    const [parts, directory, now] = [[], [], new Date()];
    const time = (now.getHours() << 11) | (now.getMinutes() << 5);
    const day = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
    let offset = 0;
    for (const entry of files) {
      const [name, bytes] = entry.map((text) => new TextEncoder().encode(text));
      const about = [...two(20, 0x800, 0, time, day), ...four(crc32(bytes), bytes.length, bytes.length), ...two(name.length, 0)];
      const header = Uint8Array.of(...four(0x04034b50), ...about, ...name);
      directory.push(...four(0x02014b50), ...two(20), ...about, ...two(0, 0, 0), ...four(0, offset), ...name);
      parts.push(header, bytes);
      offset += header.length + bytes.length;
    }
    const end = [...four(0x06054b50), ...two(0, 0, files.size, files.size), ...four(directory.length, offset), ...two(0)];
    return new Blob([...parts, Uint8Array.from([...directory, ...end])], { type: "application/zip" });
  }

  // The dashboard reads the report, so both give the same released numbers.
  async function fetchReport(address) {
    const response = await fetch(address);
    if (!response.ok) throw new Error(`The server answered ${response.status}.`);
    await diatlas.loadPlotly();
    return new DOMParser().parseFromString(await response.text(), "text/html");
  }

  document.addEventListener("click", async ({ target }) => {
    const button = target.closest("[data-manuscript]");
    if (!button || button.ariaBusy) return;
    const tell = (words) => (button.dataset.state = words);
    button.ariaBusy = "true";
    try {
      tell("preparing");
      const { files, name } = await filesOf(button.dataset.manuscript ? await fetchReport(button.dataset.manuscript) : document, tell);
      Object.assign(document.createElement("a"), { href: URL.createObjectURL(zip(files)), download: name }).click();
      delete button.dataset.state;
    } catch (error) {
      tell("failed: reload, and try again");
      throw error;
    } finally {
      button.ariaBusy = null;
    }
  });

  window.diatlas = { ...window.diatlas, plainTable };
})();
