"use strict";
// The reader's choices are the part of the address after "#". Each is a step in the browser's history.
const choices = () => new URLSearchParams(location.hash.slice(1));
const filtersOf = (chosen) => [...chosen].filter(([key]) => key.startsWith("f."));

function choose(change) {
  const chosen = choices();
  change(chosen);
  if (`${chosen}` !== `${choices()}`) history.pushState(null, "", `#${chosen}`);
  return show({ chosen: true });
}

// Drops the choices that the sweep does not offer, as after a change of its grid, and says which.
function dropStale({ options, factors }) {
  const offered = new Map([...Object.entries(options), ...factors.map(([factor, levels]) => [`f.${factor}`, levels])]);
  const chosen = choices();
  const stale = [...chosen].filter(([key, value]) => (offered.has(key) || key.startsWith("f.")) && !offered.get(key)?.includes(value));
  if (!stale.length) return "";
  for (const [key, value] of stale) chosen.delete(key, value);
  history.replaceState(null, "", `#${chosen}`);
  return `Dropped what this page no longer offers: ${stale.map(([key, value]) => `${key.replace(/^f\./, "")}=${value}`).join(", ")}.`;
}

function showControls({ options, factors }, chosen, measure) {
  byId("controls").hidden = false;
  for (const [id, names] of Object.entries(options)) showOptions(id, names, measure[id]);
  const toggle = (key, level) => make("button", { "aria-pressed": chosen.has(key, level), "data-choice": key, "data-value": level }, level);
  fill("filters", ...factors.map(([factor, levels]) => make("fieldset", {}, make("span", {}, factor), ...levels.map((level) => toggle(`f.${factor}`, level)))));
}

async function pick(target) {
  const { choice, value } = target.closest("[data-choice]")?.dataset ?? {};
  if (choice === "cell") {
    await choose((next) => next.set("cell", value));
    byId("cell").scrollIntoView({ behavior: "smooth", block: "nearest" });
  } else if (choice === "sort") {
    choose((next) => next.set("sort", (next.get("sort") ?? "rank") === value ? `-${value}` : value));
  } else if (choice) {
    choose((next) => (next.has(choice, value) ? next.delete(choice, value) : next.append(choice, value)));
  }
}

addEventListener("click", ({ target }) => pick(target));
addEventListener("keydown", ({ key, target }) => key === "Enter" && target.matches("tr") && pick(target));
addEventListener("change", ({ target }) => target.matches("select") && choose((next) => next.set(target.id, target.value)));
addEventListener("popstate", () => show({ chosen: true }));
byId("all").onclick = () => choose((next) => (next.has("all") ? next.delete("all") : next.set("all", "1")));
byId("reset").onclick = () => choose((next) => [...next.keys()].forEach((key) => next.delete(key)));
