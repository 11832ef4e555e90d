"use strict";
const charts = JSON.parse(byId("charts").textContent);
const lines = Object.entries(charts.lengths.shares).map(([name, y]) => ({ x: charts.lengths.words, y, name: plain(name), mode: "lines" }));
draw("lengths", lines, { x: { title: "words in a post" }, y: { title: "share of the class", tickformat: ".0%" }, height: 260 });
for (const [id, x, y] of [["votes_per_post", "votes", "posts"], ["annotators", "annotator", "votes"]]) {
  if (charts[id]) {
    const bars = { type: "bar", x: charts[id][x].map(plain), y: charts[id][y] };
    draw(id, [bars], { x: { title: x, type: "category" }, y: { title: y }, height: 260 });
  }
}
