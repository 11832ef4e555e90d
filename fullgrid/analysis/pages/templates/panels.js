"use strict";
// Drawing only: each function turns numbers from Python into one panel. Names are always set as text.
const VERDICT_COLOURS = { best: "#00785a", "not ruled out": "#0b6fb0", "worse on these posts": "#c98a00" };

function make(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Long names may wrap after their separators, so that the last columns stay in sight.
const breakable = (content) =>
  typeof content === "string" ? content.split(/(?<=[+/,])/).flatMap((piece) => [piece, make("wbr")]) : [content];

function showTable(id, table) {
  if (table.missing) return byId(id).replaceChildren(make("p", { className: "caption" }, table.missing));
  const cell = (tag, content, column, marked) =>
    make(tag, { className: `${table.right[column] ? "number" : ""} ${marked ? "marked" : ""}` }, ...breakable(content));
  const head = make("thead", {}, make("tr", {}, ...table.header.map((name, column) => cell("th", name, column))));
  const rows = table.rows.map((row, r) => make("tr", {}, ...row.map((text, c) => cell("td", text, c, table.marked?.[r][c]))));
  const grid = make("div", { className: "scroll" }, make("table", {}, head, make("tbody", {}, ...rows)));
  byId(id).replaceChildren(grid, make("p", { className: "caption" }, table.caption));
}

// Every run as a dot, over the interval of the mean, on one scale for all rows.
function seedStrips(cells, digits) {
  const width = 190;
  const low = cells.reduce((least, cell) => Math.min(least, ...cell.scores), Infinity);
  const high = cells.reduce((most, cell) => Math.max(most, ...cell.scores), -Infinity);
  const x = (score) => Math.max(0, Math.min(width, 8 + ((width - 16) * (score - low)) / (high - low || 1)));
  const label = (score, anchor) => shape("text", { x: x(score), y: 12, "text-anchor": anchor, fill: "#5c6b7a" }, score.toFixed(digits));
  const ends = low <= high ? [label(low, "start"), ...(high > low ? [label(high, "end")] : [])] : [];
  const title = shape("text", { x: width / 2, y: 12, "text-anchor": "middle", fill: "#5c6b7a" }, "runs");
  const strips = cells.map(({ scores, interval: [from, mean, to], verdict }) => {
    const fill = VERDICT_COLOURS[verdict] ?? "#7d8a97";
    const band = from === null ? [] : [shape("rect", { x: x(from), width: x(to) - x(from), y: 2, height: 12, rx: 2, fill, opacity: 0.18 })];
    const dots = scores.map((score) => shape("circle", { cx: x(score), cy: 8, r: 2.6, fill, opacity: 0.7 }));
    const tick = mean === null ? [] : [shape("rect", { x: x(mean) - 0.75, width: 1.5, height: 16, fill })];
    return shape("svg", { width, height: 16 }, ...band, ...dots, ...tick);
  });
  return { axis: shape("svg", { width, height: 16 }, ...ends, title), strips };
}

function showLeaderboard(view, rows, { sort, open, onSort, onOpen }) {
  const { header, right, caption } = view.table;
  const { axis, strips } = seedStrips(rows.map((row) => view.cells[row]), view.scale.digits);
  const at = header.indexOf("median");
  const heads = header.map((name) => make("button", { onclick: () => onSort(name) }, name));
  showTable("leaderboard", {
    header: heads.toSpliced(at, 0, axis),
    right: right.toSpliced(at, 0, false),
    rows: rows.map((row, place) => view.table.rows[row].toSpliced(at, 0, strips[place])),
    caption: `${caption} Dots are runs; the band is the 95% t interval of their mean. Choose a row to see that cell.`,
  });
  heads[header.indexOf(sort.replace(/^-/, ""))]?.parentNode.setAttribute("aria-sort", sort.startsWith("-") ? "descending" : "ascending");
  byId("leaderboard").querySelectorAll("tbody tr").forEach((line, place) => {
    const { id } = view.cells[rows[place]];
    const onkeydown = (event) => event.key === "Enter" && onOpen(id);
    Object.assign(line, { className: id === open ? "open" : "", tabIndex: 0, onclick: () => onOpen(id), onkeydown });
  });
}

function showCell(detail) {
  byId("cell").hidden = Boolean(detail.missing);
  if (detail.missing) return;
  byId("cell-name").textContent = detail.name.replaceAll(",", ", ");
  byId("cell-about").textContent = detail.about + (detail.curves.length ? "" : "\nThis model has no loss curve.");
  showTable("report", detail.report);
  showTable("confusion", { ...detail.confusion, marked: detail.confusion.rows.map((row, r) => row.map((_, c) => c === r + 1)) });
  byId("curves").hidden = !detail.curves.length;
  const lines = detail.curves.map(({ seed, loss }) => ({
    x: loss.map((_, i) => (i + 1) / loss.length), y: loss, name: `seed ${seed}`, mode: "lines", line: { width: 1.3 },
  }));
  if (lines.length) draw("curves", lines, { x: { title: "share of training", tickformat: ".0%" }, y: { title: "training loss" }, height: 250, showlegend: false });
}

function showEffects({ effects, scale: { digits, sign } }, metric, pairName) {
  showTable("effects", effects.table ?? effects);
  byId("levels").hidden = Boolean(effects.missing);
  byId("interaction").hidden = !effects.pairs?.length;
  if (effects.missing) return;
  const labels = [];
  const dots = effects.factors.map(({ name, levels, means }) => {
    const order = levels.map((_, i) => i).sort((a, b) => sign * (means[b] - means[a]));
    const y = order.map((i) => labels.push(plain(levels[i])) - 1);
    labels.push("");
    return { x: order.map((i) => means[i]), y, name: plain(name), mode: "lines+markers", line: { width: 1 }, marker: { size: 9 }, hovertemplate: `%{x:.${digits}f}` };
  });
  const y = { tickvals: labels.map((_, i) => i).filter((i) => labels[i]), ticktext: labels.filter(Boolean), autorange: "reversed" };
  draw("levels", dots, { x: { title: `mean ${plain(metric)} at each level` }, y, height: 110 + 18 * labels.length, legend: { orientation: "h", y: 1, yanchor: "bottom" } });
  if (!effects.pairs.length) return;
  const pair = effects.pairs.find(({ name }) => name === pairName) ?? effects.pairs[0];
  byId("pair").replaceChildren(...effects.pairs.map(({ name }) => new Option(name, name, false, name === pair.name)));
  const map = {
    type: "heatmap", x: pair.x.map(plain), y: pair.y.map(plain), z: pair.means, xgap: 2, ygap: 2,
    colorscale: [[0, "#f1f6fa"], [1, "#6db3e2"]], reversescale: sign < 0, showscale: false, textfont: { color: "#1d2733" }, texttemplate: `%{z:.${digits}f}`, hoverinfo: "skip",
  };
  draw("heatmap", [map], { x: { type: "category", showgrid: false }, y: { type: "category", autorange: "reversed", showgrid: false } });
}

async function showCost(cells, { baseline, scale: { digits } }, metric, onOpen) {
  const traces = [...Map.groupBy(cells, (cell) => cell.levels[0].model)].map(([model, own]) => ({
    name: plain(model), mode: "markers", marker: { size: 7, opacity: 0.75 }, customdata: own.map((cell) => cell.id),
    x: own.map((cell) => cell.seconds), y: own.map((cell) => cell.interval[1]),
    text: own.map((cell) => plain(cell.name).replaceAll(",", "<br>")), hovertemplate: `%{text}<br>%{y:.${digits}f} in %{x:.3g} s<extra></extra>`,
  }));
  const line = { color: "#7d8a97", dash: "dot", width: 1 };
  const label = { text: "majority-class baseline", textposition: "start", font: { size: 11, color: "#5c6b7a" } };
  const shapes = baseline === null ? [] : [{ type: "line", xref: "paper", x0: 0, x1: 1, y0: baseline, y1: baseline, line, label }];
  const legend = { orientation: "h", y: 1, yanchor: "bottom" };
  const chart = await draw("cost", traces, { x: { title: "seconds a run", type: "log", dtick: "D2", tickformat: "~g" }, y: { title: plain(metric) }, shapes, legend });
  chart.removeAllListeners("plotly_click");
  chart.on("plotly_click", (event) => onOpen(event.points[0].customdata));
}

function showProgress({ done, runs, table, collapses }, credit) {
  byId("summary").textContent = `${done.toLocaleString("en")} of ${runs.toLocaleString("en")} runs${credit ? ` · ${credit}` : ""}`;
  Object.assign(byId("bar"), { max: runs, value: done });
  showTable("progress", table);
  showTable("collapses", collapses);
}
