// @ts-check
// Draws each chart that the server described, in the colours of the page.
"use strict";

/** @typedef {Record<string, any>} Options */

// Okabe and Ito's colours, which stay apart under every kind of colour blindness. Dashes and shapes repeat the message.
const COLOURS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#b8a800", "#8a8f98"];
const DASHES = ["solid", "dot", "dashdot", "longdash"];
const SHAPES = ["circle", "square", "diamond", "x", "star"];
const HATCHES = ["", "/", ".", "x"];

/** The colour that a variable of the style sheet has now. @param {string} name */
function themed(name) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/** A trace's `meta` is its place in the palette, or the name of a colour of the theme. @param {Options} trace */
function styled(trace) {
  if (trace.meta === undefined) return trace;
  const place = typeof trace.meta === "number" ? trace.meta : 0;
  const color = typeof trace.meta === "number" ? COLOURS[place % COLOURS.length] : themed(trace.meta);
  const lap = Math.floor(place / COLOURS.length) % DASHES.length;
  const marker = trace.type === "bar" ? { pattern: { shape: HATCHES[lap] } } : { size: 6, symbol: SHAPES[place % SHAPES.length] };
  const line = { color, width: 1.8, dash: trace.line?.dash ?? DASHES[lap] };
  return { hoverlabel: { namelength: -1 }, ...trace, line, marker: { color, ...marker, ...trace.marker } };
}

/** @param {HTMLElement} holder */
function draw(holder) {
  /** @type {{data: Options[], layout: Options}} */
  const { data, layout } = JSON.parse(holder.dataset.chart ?? "");
  const axis = { automargin: true, gridcolor: themed("line"), zerolinecolor: themed("edge"), exponentformat: "SI", minexponent: 5 };
  const look = {
    font: { family: getComputedStyle(holder).fontFamily, size: 12, color: themed("ink") },
    paper_bgcolor: themed("paper"),
    plot_bgcolor: themed("paper"),
    margin: { t: 30, r: 10, b: 30, l: 40 },
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" },
    modebar: { orientation: "v" },
    bargap: 0.25,
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  const filename = (holder.dataset.title ?? "chart").replace(/[^\w.-]+/g, "_");
  const config = { responsive: true, displaylogo: false, modeBarButtonsToRemove: ["lasso2d", "select2d"], toImageButtonOptions: { filename, scale: 2 } };
  /** @type {any} */ (window).Plotly.react(holder, data.map(styled), look, config);
}

function drawAll() {
  document.querySelectorAll("div").forEach((holder) => holder.dataset.chart && draw(holder));
}

drawAll();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawAll);
// A chart inside a folded part has no width until it is unfolded.
document.addEventListener("toggle", () => dispatchEvent(new Event("resize")), true);
