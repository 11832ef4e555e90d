"use strict";
// Small SVG charts. Places are percentages, so a chart fits any screen or paper without being drawn again.
const colour = (n) => `color: var(--c${n})`;
const percent = (place) => `${place.toFixed(2)}%`;

function extent(values) {
  const known = values.filter(Number.isFinite);
  return [known.reduce((a, b) => Math.min(a, b), Infinity), known.reduce((a, b) => Math.max(a, b), -Infinity)];
}

// An axis that covers the values: where each lies, from 0 to 100, and round numbers to mark.
function linearAxis(values, title) {
  const [least, most] = extent(values);
  const rough = (most - least || Math.abs(most) || 1) / 5;
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const first = Math.floor(least / step);
  const steps = Math.max(1, Math.ceil(most / step) - first);
  const ticks = Array.from({ length: steps + 1 }, (_, n) => Number(((first + n) * step).toPrecision(10)));
  return { title, ticks, place: (value) => (100 * (value / step - first)) / steps };
}

function logAxis(values, title) {
  const [low, high] = extent(values).map((value, end) => Math.log10(value) + (end ? 0.2 : -0.2));
  const place = (value) => (100 * (Math.log10(value) - low)) / (high - low);
  const decades = Array.from({ length: Math.ceil(high - low) + 1 }, (_, n) => Math.floor(low) + n);
  const ticks = decades.flatMap((power) => (high - low > 2.5 ? [1] : [1, 2, 5]).map((n) => Number(`${n}e${power}`)));
  return { title, ticks: ticks.filter((tick) => place(tick) >= 0 && place(tick) <= 100), place };
}

// Each series has `line` or `dots`, as [x, y] pairs; a dot may add a tip and attributes. `guides` are dashed lines.
function chart(x, y, series, { guides = [], height = 150 } = {}) {
  const at = ([u, v]) => [x.place(u), 100 - y.place(v)];
  const rule = (kind, [x1, y1], [x2, y2]) => shape("line", { class: kind, x1: percent(x1), y1: percent(y1), x2: percent(x2), y2: percent(y2) });
  const label = (text, [u, v], dx, dy, anchor) => shape("text", { x: percent(u), y: percent(v), dx, dy, "text-anchor": anchor }, text);
  const frame = [
    ...x.ticks.flatMap((tick) => [rule("grid", [x.place(tick), 0], [x.place(tick), 100]), label(tick, [x.place(tick), 100], 0, 15, "middle")]),
    ...y.ticks.map((tick) => [tick, 100 - y.place(tick)]).flatMap(([tick, v]) => [rule("grid", [0, v], [100, v]), label(tick, [0, v], -6, 4, "end")]),
    ...guides.flatMap(({ from, to, name = "" }) => [rule("guide", at(from), at(to)), label(name, at(from), 4, -4, "start")]),
  ];
  const stretched = (line) => shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none" }, shape("polyline", { points: line.filter(([, v]) => v !== null).map(at).join(" ") }));
  const dot = (point) => shape("circle", { cx: percent(at(point)[0]), cy: percent(at(point)[1]), r: 4, ...point[3] }, shape("title", {}, point[2] ?? ""));
  const drawn = series.map(({ line = [], dots = [] }, n) => shape("g", { style: colour(n % 8) }, stretched(line), ...dots.map(dot)));
  const keys = series.flatMap(({ name }, n) => (name ? [make("span", {}, make("i", { style: colour(n) }), make("bdi", {}, name))] : []));
  const picture = shape("svg", { height, role: "img", "aria-label": `${y.title} against ${x.title}` }, ...frame, ...drawn.reverse());
  return [make("div", { class: "legend" }, make("b", {}, y.title), ...keys), make("div", { class: "plot" }, picture, make("p", { class: "caption" }, x.title))];
}

// Charts of one line each, for a table's rows, on the scale that `ends` shows.
function strips(values, digits, title) {
  const [least, most] = extent(values);
  const place = (value) => Math.max(0, Math.min(100, most > least ? (100 * (value - least)) / (most - least) : 50));
  const end = (value) => make("span", {}, Number.isFinite(value) ? value.toFixed(digits) : "");
  const strip = ({ scores, low = null, mean = null, high }, style) => {
    const band = low === null ? [] : [shape("rect", { class: "band", x: percent(place(low)), width: percent(place(high) - place(low)), y: 2, height: 12 })];
    const tick = mean === null ? [] : [shape("rect", { x: percent(place(mean)), width: 1.5, height: 16 })];
    const dots = scores.map((score) => shape("circle", { cx: percent(place(score)), cy: 8, r: scores.length > 1 ? 2.6 : 4 }));
    return shape("svg", { class: "strip", style }, ...band, ...dots, ...tick);
  };
  return { ends: make("div", { class: "ends" }, end(least), title, end(most)), strip };
}
