"use strict";
const COLOURS = ["#0b6fb0", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#5c6b7a", "#7b3294"];
const byId = (id) => document.getElementById(id);

// Plotly reads some HTML in its labels; names from a sweep must stay text.
const plain = (text) => String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function draw(id, traces, { x = {}, y = {}, ...layout } = {}) {
  const axis = (own) => ({ automargin: true, gridcolor: "#eef1f4", zeroline: false, ...own, title: { text: own.title, standoff: 8 } });
  const font = { family: "system-ui, sans-serif", size: 12, color: "#1d2733" };
  const whole = { height: 320, margin: { t: 8, r: 12, b: 40, l: 40 }, colorway: COLOURS, font, xaxis: axis(x), yaxis: axis(y) };
  return Plotly.react(byId(id), traces, { ...whole, ...layout }, { displayModeBar: false, responsive: true });
}
