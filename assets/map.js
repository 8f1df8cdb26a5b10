// The browser's half of diatlas/views/trajectories/latent. The dots come from `source`, and are kept while it stays
// the same, so a new selection costs only its outline: in the address, and as a layer over the dots.
(() => {
  const TOOLS = { lasso: "Lasso", box: "Box", move: "Move" };
  const HOVER_DELAY = 60; // milliseconds
  const h = (...given) => React.createElement(...given);

  // The answer to a request, or null while there is none. A later request cancels an earlier one.
  function useAnswer(url, body, delay = 0) {
    const [answer, setAnswer] = React.useState(null);
    React.useEffect(() => {
      if (!url) return;
      const asking = new AbortController();
      const ask = async () => {
        const response = await fetch(url, { method: body ? "POST" : "GET", body, signal: asking.signal });
        if (response.ok) setAnswer({ ...(await response.json()), url, body });
      };
      const timer = setTimeout(() => ask().catch(() => {}), delay); // connection.js reports a failure
      return () => (clearTimeout(timer), asking.abort());
    }, [url, body]);
    return [answer?.url === url && answer?.body === body ? answer : null, answer];
  }

  function usePatient(url, point, click) {
    const place = point && [point.x, point.y, point.z].filter((value) => value !== undefined);
    const body = JSON.stringify({ search: location.search, place, click });
    return useAnswer(point && url, body, click ? 0 : HOVER_DELAY)[0];
  }

  // The patient who was clicked, and rings around their neighbours.
  const ring = ([x, y, z], at) => ({
    ...{ x, y, z, text: " ", showarrow: false, width: at ? 6 : 8, height: at ? 6 : 8, borderpad: 1 },
    ...{ bordercolor: at ? "#1c2430" : "#fff", borderwidth: at ? 1.5 : 2, bgcolor: at ? "rgba(255,255,255,0.85)" : "#1c2430" },
  });

  // The reader's zoom, pan or turn, as the plot has it now. `uirevision` alone would lose it: Plotly stretches an axis to keep
  // the scales equal, later finds the figure's range unlike the stretched one, and takes that for an order to go back.
  function viewpoint({ xaxis, yaxis, scene, uirevision }, drawn) {
    if (drawn?.uirevision !== uirevision) return {};
    if (scene) return { scene: { ...scene, camera: drawn.scene.camera } };
    return { xaxis: { ...xaxis, range: [...drawn.xaxis.range] }, yaxis: { ...yaxis, range: [...drawn.yaxis.range] } };
  }

  function compose(dots, layer, places, tool, plot) {
    const layout = { ...dots.layout, ...viewpoint(dots.layout, plot?.layout), datarevision: dots.url, shapes: layer.shapes };
    const marks = [...(layer.annotations ?? []), ...places.map(ring).reverse()];
    const marked = (part) => ({ ...part, annotations: [...part.annotations, ...marks] });
    return {
      data: dots.data,
      layout: layout.scene ? { ...layout, scene: marked(layout.scene), dragmode: "turntable" } : { ...marked(layout), dragmode: tool === "move" && "pan" },
    };
  }

  // Moves a cluster's name round its letter, until it is on the map and clear of the letters and the other names.
  // With no room anywhere it is hidden. The list beside the map has them all.
  function placeNames(frame) {
    const labels = [...frame.querySelectorAll(".annotation")].filter((label) => label.textContent.trim());
    if (!labels.length || !frame.querySelector(".nsewdrag")) return;
    const isName = (label) => label.querySelector("rect.bg").style.fillOpacity === "0";
    labels.forEach((label) => (label.style.translate = ""));
    const boxes = labels.map((label) => label.querySelector(isName(label) ? "text" : "rect.bg").getBoundingClientRect());
    const [taken, edges] = [boxes.filter((_, at) => !isName(labels[at])), frame.querySelector(".nsewdrag").getBoundingClientRect()];
    const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
    labels.forEach((label, at) => {
      if (!isName(label)) return;
      const { x, y, width, height } = boxes[at];
      const letter = boxes[at - 1] ?? boxes[at];
      const [above, level, below] = [letter.top - height - 3, letter.top + (letter.height - height) / 2, letter.bottom + 3];
      const along = [letter.left + (letter.width - width) / 2, letter.left, letter.right - width];
      const spots = [[x, y], [letter.right + 5, level], [letter.left - width - 5, level], ...along.flatMap((left) => [[left, below], [left, above]])];
      const box = spots
        .map(([left, top]) => new DOMRect(left, top, width, height))
        .find((box) => edges.left <= box.left && box.right <= edges.right && !taken.some((other) => meet(box, other)));
      label.style.visibility = box ? "" : "hidden";
      if (!box) return;
      label.style.translate = `${box.x - x}px ${box.y - y}px`;
      taken.push(box);
    });
  }

  function Map({ graph, source, patients, projection, stamp, target, shifted, stale, corners }) {
    const [tool, setTool] = React.useState("lasso");
    const [path, setPath] = React.useState(null);
    const [hovered, setHovered] = React.useState(null);
    const [clicked, setClicked] = React.useState(null);
    const dragged = React.useRef(false);
    const pressed = React.useRef();
    const frame = React.useRef();
    const [current, dots] = useAnswer(source);
    const onClicked = hovered?.x === clicked?.x && hovered?.y === clicked?.y;
    const tip = usePatient(patients, current && !path && !onClicked && hovered, false);
    const patient = usePatient(patients, current && clicked, true);
    const flat = projection !== "3d";
    const drawing = flat && tool !== "move";

    React.useEffect(() => (setClicked(null), setHovered(null)), [source]);
    React.useEffect(() => setPath(null), [graph]);
    React.useEffect(() => {
      const redrawn = new MutationObserver(() => frame.current && placeNames(frame.current));
      redrawn.observe(frame.current, { childList: true, subtree: true });
      return () => redrawn.disconnect();
    }, []);

    const layer = current ? graph.figure.layout : {};
    const figure = React.useMemo(
      () => dots && compose(dots, layer, patient?.places ?? [], tool, frame.current.querySelector(".js-plotly-plot")),
      [dots, JSON.stringify(layer), patient, tool],
    );
    const config = React.useMemo(() => {
      const buttons = flat ? ["zoomIn2d", "zoomOut2d", "resetScale2d"] : ["resetCameraDefault3d"];
      // Plotly takes the drawing of an outline for a click. Soon after another press, that would reset the view.
      return { ...graph.config, modeBarButtons: [buttons], scrollZoom: true, doubleClick: false };
    }, [flat]);
    // The Graph keeps the first of these that it is given.
    const setProps = React.useCallback(({ hoverData, clickData }) => {
      if (hoverData !== undefined) setHovered(hoverData?.points[0]);
      if (clickData && !dragged.current && clickData.points[0].z === undefined) setClicked(clickData.points[0]);
    }, []);
    // Each projection gets a new plot, because "reset" goes back to the first ranges that a plot had.
    const key = figure?.layout.uirevision;
    const chart = React.useMemo(
      () => figure && h(dash_core_components.Graph, { ...graph, key, style: { height: "100%" }, figure, config, setProps, clear_on_unhover: true }),
      [figure, config],
    );

    async function onPointerDownCapture(event) {
      dragged.current = false;
      pressed.current = [event.clientX, event.clientY];
      if (!drawing || !current || event.button || !event.isPrimary || !event.target.matches(".nsewdrag")) return;
      const key = event.shiftKey ? shifted : target;
      const show = (shape) => ((dragged.current = true), setPath(shape));
      const outline = await diatlas.lasso(event, frame.current, { box: tool === "box", most: corners, show });
      if (!outline) return setPath(null);
      setClicked(null);
      dash_clientside.address.edit((query) => {
        stale.forEach((name) => query.delete(name));
        query.set(key, [`${projection}-${stamp}`, ...outline.flat()].join("_"));
      });
    }

    // In 3-D, Plotly reports a click on every dot that a turn passes over.
    function onClick({ target: on, clientX, clientY }) {
      if (flat || !hovered || !on.matches("canvas")) return;
      if (Math.hypot(clientX - pressed.current[0], clientY - pressed.current[1]) < 4) setClicked(hovered);
    }

    // The wheel scrolls the page, unless the reader means to zoom.
    const onWheelCapture = (event) => !event.ctrlKey && !(flat && tool === "move") && event.stopPropagation();
    const tools = Object.entries(TOOLS).map(([name, text]) =>
      h("button", { type: "button", "aria-pressed": name === tool, onClick: () => setTool(name) }, text),
    );
    return h(
      "div",
      { ref: frame, className: drawing ? "map drawing" : "map", "aria-busy": !current, onPointerDownCapture, onWheelCapture, onClick },
      chart,
      flat && h("div", { className: "switch tools", role: "group", "aria-label": "Tool" }, ...tools),
      path && h("svg", { className: "outline" }, h("polygon", { points: path.join(" ") })),
      tip && hovered && h("div", { className: "tip", role: "tooltip", style: beside(hovered.bbox, frame.current) }, h(diatlas.Markup, tip)),
      patient &&
        h(
          "aside",
          { className: clicked.bbox.x0 > frame.current.offsetWidth / 2 ? "dot left" : "dot", "aria-label": "The patient" },
          h("button", { type: "button", className: "close", "aria-label": "Close", onClick: () => setClicked(null) }, "×"),
          h(diatlas.Markup, patient),
        ),
    );
  }

  // Towards the middle of the map, where there is room.
  const beside = ({ x0, y0 }, { offsetWidth, offsetHeight }) => ({
    left: x0,
    top: y0,
    translate: `${x0 > offsetWidth / 2 ? "calc(-100% - 10px)" : "16px"} ${(-100 * y0) / offsetHeight}%`,
  });

  window.diatlas = { ...window.diatlas, Map };
})();
