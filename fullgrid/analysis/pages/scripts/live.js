"use strict";
// The numbers of a live page. The server is polled for new moments, and each question names the moment it is about.
const POLL_MS = 2000;
const lastAnswers = new Map();

async function ask(path, parameters = [], options = {}) {
  const moment = [["version", source.moment?.version ?? ""], ...(byId("live").checked ? [] : [["hold", "1"]])];
  const response = await fetch(`${path}?${new URLSearchParams([...moment, ...parameters])}`, options).catch(() => {
    throw new Error("The dashboard's server does not answer. Start it again with `fullgrid dashboard`.");
  });
  const answer = await response.json();
  if (answer.gone) {
    await catchUp("The server no longer had the moment that this page showed, so this is the present.");
    throw new Error("The results have changed. Try again.");
  }
  if (answer.error) throw new Error(answer.error);
  return answer;
}

// Sorting, or opening another row, needs no new ranking.
async function remembered(path, parameters) {
  const key = JSON.stringify([source.moment.version, parameters]);
  if (lastAnswers.get(path)?.key !== key) lastAnswers.set(path, { key, answer: await ask(path, parameters) });
  return lastAnswers.get(path).answer;
}

const source = {
  moment: null,
  aboutFilters: "",
  view: (measure, filters) => remembered("view", [...Object.entries(measure), ...filters]),
  detail: (measure, cell) => remembered("cell", [...Object.entries(measure), ["cell", cell]]),
};

async function catchUp(note) {
  const next = await ask("state");
  if (next.waiting) return showAnswer([next.waiting]);
  if (source.moment && !byId("live").checked && !note) return; // It was paused while the answer was on its way.
  const first = !source.moment;
  if (next.version) source.moment = next;
  if (next.version || byId("panels").hidden) await show({ note });
  if (first && history.state) scrollTo(0, history.state); // The browser tried while the page was still empty.
}

async function poll() {
  try {
    if (byId("live").checked) await catchUp();
    fill("error");
  } catch (error) {
    fill("error", `Not up to date: ${error.message}`);
  }
  setTimeout(poll, POLL_MS);
}

async function runSql() {
  fill("sql-error");
  fill("sql-result");
  try {
    showTable("sql-result", await ask("sql", [["threshold", byId("threshold").value]], { method: "POST", body: byId("sql").value }));
  } catch (error) {
    fill("sql-error", error.message);
  }
}

byId("live").onchange = () => ask("hold").catch((error) => fill("error", error.message));
byId("run-sql").onclick = runSql;
byId("sql").onkeydown = ({ key, ctrlKey, metaKey }) => {
  if (key === "Enter" && (ctrlKey || metaKey)) runSql();
};
addEventListener("beforeunload", () => history.replaceState(scrollY, ""));
poll();
