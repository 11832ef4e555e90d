"use strict";
// The page's state is the part of its address after "#". Numbers come from the server, or from the saved file.
const ROWS_AT_FIRST = 20;
const POLL_MS = 3000;
const saved = JSON.parse(byId("saved").textContent);
let state = saved;
let latest = 0;
let fetched = { key: null, view: null };

const choices = () => new URLSearchParams(location.hash.slice(1));
const filtersOf = (chosen) => [...chosen].filter(([key]) => key.startsWith("f."));

function choose(change) {
  const chosen = choices();
  change(chosen);
  history.replaceState(null, "", `#${chosen}`);
  return show();
}

async function ask(path, parameters, options) {
  const answer = await (await fetch(`${path}?${new URLSearchParams(parameters)}`, options)).json();
  if (answer.error) throw new Error(answer.error);
  return answer;
}

async function viewOf(metric, on, filters) {
  if (saved) {
    if (!saved.views[on]?.[metric]) throw new Error(`This file has no view of ${metric} on ${on}.`);
    return saved.views[on][metric];
  }
  const parameters = [["metric", metric], ["on", on], ...filters];
  const key = JSON.stringify([state.version, parameters]);
  if (fetched.key !== key) fetched = { key, view: await ask("view", parameters) };
  return fetched.view;
}

function showControls(chosen, metric, on) {
  const options = (names, current) => names.map((name) => new Option(name, name, false, name === current));
  byId("metric").replaceChildren(...options(state.setup.metrics, metric));
  byId("on").replaceChildren(...options(state.setup.sets, on));
  const toggle = (key, level) => {
    const pressed = chosen.has(key, level);
    const onclick = () => choose((next) => (pressed ? next.delete(key, level) : next.append(key, level)));
    return make("button", { ariaPressed: String(pressed), onclick }, level);
  };
  const groups = state.setup.factors.map(([factor, levels]) =>
    make("fieldset", {}, make("span", {}, factor), ...levels.map((level) => toggle(`f.${factor}`, level))));
  byId("filters").replaceChildren(...groups);
}

function visibleRows(view, chosen) {
  const passes = (levels) => filtersOf(chosen).every(([key]) => chosen.has(key, levels[key.slice(2)]));
  const rows = view.cells.map((_, row) => row).filter((row) => view.cells[row].levels.some(passes));
  const sort = chosen.get("sort") ?? "rank";
  const column = view.table.header.indexOf(sort.replace(/^-/, ""));
  if (column < 0) return rows;
  const text = (row) => view.table.rows[row][column];
  const number = (row) => (text(row) === "<0.001" ? 0 : parseFloat(text(row).replace("[", "") || "-Infinity"));
  const order = view.table.right[column] ? (a, b) => number(a) - number(b) || 0 : (a, b) => text(a).localeCompare(text(b), "en", { numeric: true });
  return rows.sort(sort.startsWith("-") ? (a, b) => order(b, a) : order);
}

function download(view, rows) {
  const line = (cells) => cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(",");
  const text = [view.csv[0], ...rows.map((row) => view.csv[row + 1])].map(line).join("\n");
  make("a", { href: URL.createObjectURL(new Blob([`${text}\n`], { type: "text/csv" })), download: "ranking.csv" }).click();
}

async function openCell(id) {
  await choose((next) => next.set("cell", id));
  byId("cell").scrollIntoView({ behavior: "smooth", block: "nearest" });
}

async function show() {
  const turn = ++latest;
  const chosen = choices();
  const [metric, on, sort] = [chosen.get("metric") ?? state.setup.metric, chosen.get("on") ?? "validation", chosen.get("sort") ?? "rank"];
  showControls(chosen, metric, on);
  document.body.classList.add("busy");
  try {
    const view = await viewOf(metric, on, filtersOf(chosen));
    const rows = visibleRows(view, chosen);
    const open = chosen.get("cell") ?? view.cells[rows[0]]?.id;
    const detail = !open ? null : saved ? saved.details[on][open] : await ask("cell", { cell: open, on });
    if (turn !== latest) return; // A later choice has overtaken this one.
    [byId("answer").textContent, byId("certainty").textContent] = view.answer;
    byId("filter-note").textContent = saved && filtersOf(chosen).length
      ? "In this saved file, filters only hide cells: the answer, ranks, tests and effects are those of the whole grid." : "";
    const onSort = (name) => choose((next) => next.set("sort", sort === name ? `-${name}` : name));
    showLeaderboard(view, chosen.has("all") ? rows : rows.slice(0, ROWS_AT_FIRST), { sort, open, onSort, onOpen: openCell });
    Object.assign(byId("all"), { hidden: rows.length <= ROWS_AT_FIRST, textContent: chosen.has("all") ? "Show fewer" : `Show all ${rows.length}` });
    byId("download").onclick = () => download(view, rows);
    showCell(detail ?? { missing: true });
    showEffects(view, metric, chosen.get("pair"));
    showTable("pairwise", view.pairwise);
    showTable("greedy", view.greedy);
    showProgress(state.progress, state.setup.credit);
    await showCost(rows.map((row) => view.cells[row]), view, metric, openCell);
    byId("error").textContent = "";
  } catch (error) {
    if (turn === latest) byId("error").textContent = error.message;
  }
  if (turn === latest) document.body.classList.remove("busy");
}

async function poll() {
  try {
    if (!state || byId("live").checked) {
      const next = await ask("state", { version: state?.version ?? "" });
      if (next.setup) {
        state = next;
        await show();
      }
    }
  } catch (error) {
    byId("error").textContent = `The results could not be read: ${error.message}`;
    if (state) state.version = "";
  }
  setTimeout(poll, POLL_MS);
}

async function runSql() {
  byId("sql-error").textContent = "";
  byId("sql-result").replaceChildren();
  try {
    showTable("sql-result", await ask("sql", {}, { method: "POST", body: byId("sql").value }));
  } catch (error) {
    byId("sql-error").textContent = error.message;
  }
}

for (const id of ["metric", "on", "pair"]) byId(id).onchange = (event) => choose((next) => next.set(id, event.target.value));
byId("all").onclick = () => choose((next) => (next.has("all") ? next.delete("all") : next.set("all", "1")));
byId("reset").onclick = () => choose((next) => [...next.keys()].forEach((key) => next.delete(key)));
addEventListener("hashchange", show);
if (saved) {
  show();
} else {
  byId("run-sql").onclick = runSql;
  byId("sql").onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) runSql();
  };
  poll();
}
