"use strict";
// Drawing only: each function turns numbers from Python into one panel.
const spaced = (name) => name.replaceAll(",", ", ");

function showAnswer([headline, certainty = "", advice = "", command = ""], balancing = "") {
  fill("answer", headline);
  fill("certainty", certainty);
  fill("balancing", balancing);
  fill("next", ...(command ? [`${advice} `, make("code", {}, command)] : [advice]));
}

function showProgress({ name, sentence, summary, share, table, collapses }) {
  byId("state").className = name;
  const [words, command] = sentence.split(/(?<=: )(fullgrid .*)/s);
  fill("state", words, ...(command ? [make("code", {}, command)] : []));
  fill("summary", summary);
  byId("bar").value = share;
  showTable("progress", table);
  showTable("collapses", collapses);
}

function showCell(cell, rank, detail) {
  byId("cell").hidden = !cell;
  if (!cell) return;
  fill("cell-name", `Rank ${rank}: ${spaced(cell.name)}`);
  fill("cell-about", detail.about ?? detail.missing);
  for (const id of ["report", "confusion"]) detail[id] ? showTable(id, detail[id]) : fill(id);
  const { probability, along, bins } = detail.decisions ?? {};
  fill("thresholds", ...(along ? thresholdChart(along, probability) : []));
  fill("calibration", ...(bins ? calibrationChart(bins, probability) : []));
  fill("curves", ...(detail.curves?.length ? lossChart(detail.curves) : []));
}

const shareAxis = (title) => linearAxis([0, 1], title);

function thresholdChart(along, probability) {
  return chart(shareAxis(`threshold on the ${probability}`), shareAxis("thresholds"), along.map(([name, line]) => ({ name, line })));
}

function calibrationChart(bins, probability) {
  const dots = bins.map(([said, seen, low, high]) => [said, seen, `${seen.toFixed(2)} [${low.toFixed(2)}, ${high.toFixed(2)}] at ${said.toFixed(2)}`]);
  const guides = [{ from: [0, 0], to: [1, 1] }];
  return chart(shareAxis(`mean ${probability}`), shareAxis("calibration: share with that label"), [{ line: dots, dots }], { guides });
}

function lossChart(curves) {
  const lines = curves.map((losses) => ({ line: losses.map((loss, n) => [(100 * (n + 1)) / losses.length, loss]) }));
  return chart(linearAxis([0, 100], "share of training (%)"), linearAxis([0, ...curves.flat()], "training loss of each run"), lines);
}

function showEffects({ effects, scale }, pairName) {
  showTable("effects", effects.table ?? effects);
  byId("interaction").hidden = !effects.pairs?.length;
  if (effects.missing) return fill("levels");
  const { ends, strip } = strips(effects.factors.flatMap(([, levels]) => levels.map(([, mean]) => mean)), scale.digits, "");
  const rows = effects.factors.flatMap(([factor, levels], f) =>
    levels.map(([level, mean], n) => [n ? "" : factor, level, mean.toFixed(scale.digits), strip({ scores: [mean] }, colour(f % 8))]));
  showTable("levels", { header: ["factor", "level", "mean", ends], right: [false, false, true], rows });
  if (!effects.pairs.length) return;
  const pair = effects.pairs.find(({ name }) => name === pairName) ?? effects.pairs[0];
  showOptions("pair", effects.pairs.map(({ name }) => name), pair.name);
  showHeatmap(pair, scale);
}

function showHeatmap({ down: [rowFactor, ...down], across: [columnFactor, ...across], means }, { name, digits, sign }) {
  const [worst, best] = extent(means.flat().map((mean) => sign * mean));
  showTable("heatmap", {
    header: [`${rowFactor} ↓ ${columnFactor} →`, ...across],
    right: [false, ...across.map(() => true)],
    rows: means.map((row, r) => [down[r], ...row.map((mean) => mean.toFixed(digits))]),
    shades: means.map((row) => [0, ...row.map((mean) => (sign * mean - worst) / (best - worst || 1))]),
    caption: `Mean ${name} at each pair of levels, over the other factors. The stronger the shade, the better.`,
  });
}

function showCost(shown, { baseline, scale: { name, digits } }) {
  const cells = shown.filter(({ mean }) => mean !== null);
  byId("speed").hidden = !cells.length;
  if (!cells.length) return;
  const tip = (cell) => `${spaced(cell.name)}\n${cell.mean.toFixed(digits)} in ${Number(cell.seconds.toPrecision(3))} s`;
  const dot = (cell) => [cell.seconds, cell.mean, tip(cell), { "data-choice": "cell", "data-value": cell.id }];
  const series = [...Map.groupBy(cells, ({ group }) => group)].map(([group, own]) => ({ name: group, dots: own.map(dot) }));
  const [fastest, slowest] = extent(cells.map(({ seconds }) => seconds));
  const guides = baseline === null ? [] : [{ from: [fastest / 1.5, baseline], to: [slowest * 1.5, baseline], name: "majority-class baseline" }];
  const y = linearAxis([baseline, ...cells.map(({ mean }) => mean)], name);
  fill("cost", ...chart(logAxis([fastest, slowest], "seconds a run"), y, series, { guides, height: 170 }));
}
