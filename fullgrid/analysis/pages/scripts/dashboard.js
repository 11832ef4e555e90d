"use strict";
// Shows the chosen view of one moment. `source`, from live.js or saved.js, has that moment and gives its numbers.
let latest = 0;
let notes = [];

// Everything is fetched first and then drawn at once, so that no two panels differ in moment or in choices.
async function show({ chosen: byReader = false, note = "" } = {}) {
  if (!source.moment) return;
  const [turn, { setup, progress }] = [++latest, source.moment];
  notes = [...(byReader ? [] : notes), note, dropStale(setup)];
  const chosen = choices();
  const measure = Object.fromEntries(Object.entries(setup.defaults).map(([key, usual]) => [key, chosen.get(key) ?? usual]));
  document.body.classList.toggle("busy", byReader || byId("panels").hidden);
  showControls(setup, chosen, measure);
  try {
    const view = await source.view(measure, filtersOf(chosen));
    const rows = visibleRows(view, chosen);
    const open = rows.find((row) => view.cells[row].id === chosen.get("cell")) ?? rows[0];
    const detail = open === undefined ? null : await source.detail(measure, view.cells[open].id);
    if (turn !== latest) return; // A later choice has overtaken this one.
    showAnswer(view.answer, view.effects.balancing);
    showLeaderboard(view, rows, open, chosen, measure);
    showCell(view.cells[open], open + 1, detail);
    showEffects(view, chosen.get("pair"));
    showCost(rows.toSorted((a, b) => a - b).map((row) => view.cells[row]), view);
    showTable("pairwise", view.pairwise);
    showTable("greedy", view.greedy);
    fill("error");
    byId("panels").hidden = false;
  } catch (error) {
    if (turn !== latest) return;
    showAnswer([error.message]);
    byId("panels").hidden = true;
  }
  showProgress(progress);
  fill("credit", setup.credit);
  fill("note", [...new Set([...notes, filtersOf(chosen).length ? source.aboutFilters : ""])].join(" ").trim());
  document.body.classList.remove("busy");
}
