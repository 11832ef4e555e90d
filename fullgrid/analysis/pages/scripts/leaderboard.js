"use strict";
// The leaderboard: which rows it shows, in what order, and its CSV. A row is a cell's place in the ranking.
const ROWS_AT_FIRST = 12;
const VERDICT_COLOURS = { best: 2, "not ruled out": 0, "worse on these posts": 4 };

function visibleRows({ cells, table }, chosen) {
  const passes = (levels) => filtersOf(chosen).every(([key]) => chosen.has(key, levels[key.slice(2)]));
  const rows = [...cells.keys()].filter((row) => cells[row].levels.some(passes));
  const sort = chosen.get("sort") ?? "rank";
  const column = table.header.indexOf(sort.replace(/^-/, ""));
  if (column < 0) return rows;
  const text = (row) => table.rows[row][column];
  const number = (row) => (text(row) === "<0.001" ? 0 : parseFloat(text(row).replace("[", "") || "-Infinity"));
  const order = table.right[column] ? (a, b) => number(a) - number(b) || 0 : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  return rows.sort(sort.startsWith("-") ? (a, b) => order(b, a) : order);
}

function download(lines, name) {
  make("a", { href: URL.createObjectURL(new Blob(lines, { type: "text/csv" })), download: name }).click();
}

function showLeaderboard({ cells, table, csv, scale }, visible, open, chosen, measure) {
  const rows = chosen.has("all") ? visible : visible.slice(0, ROWS_AT_FIRST);
  const { ends, strip } = strips(rows.flatMap((row) => cells[row].scores), scale.digits, "runs");
  const [at, sort] = [table.header.indexOf("median"), chosen.get("sort") ?? "rank"];
  const withStrip = (columns, added) => columns.toSpliced(at, 0, added);
  byId("ranking").hidden = !rows.length;
  showTable("leaderboard", {
    header: withStrip(table.header.map((name) => make("button", { "data-choice": "sort", "data-value": name }, name)), ends),
    names: withStrip(table.header, ""),
    sorts: withStrip(table.header.map((name) => (sort === name ? "ascending" : sort === `-${name}` ? "descending" : undefined))),
    right: withStrip(table.right, false),
    rows: rows.map((row) => withStrip(table.rows[row], strip(cells[row], colour(VERDICT_COLOURS[cells[row].verdict] ?? 7)))),
    lines: rows.map((row) => ({ tabindex: 0, "data-choice": "cell", "data-value": cells[row].id, "aria-current": row === open })),
    caption: `${rows.length < visible.length ? `The first ${rows.length} rows. ` : ""}${table.caption} gap: the leader's lead. Dots are runs; the band is the 95% t interval of their mean. Choose a row to see that cell.`,
  });
  byId("all").hidden = visible.length <= ROWS_AT_FIRST;
  fill("all", chosen.has("all") ? "Show fewer" : `Show all ${visible.length}`);
  byId("download").onclick = () => download([csv[0], ...visible.map((row) => csv[row + 1])], `ranking-${measure.metric}-${measure.on}.csv`);
}
