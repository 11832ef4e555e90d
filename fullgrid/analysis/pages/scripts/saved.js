"use strict";
// The numbers of a saved page, which are all in its file.
const saved = JSON.parse(byId("saved").textContent);
const held = (kind, ...key) => saved[kind].find(([own]) => own.every((part, n) => part === key[n]))?.[1];

const source = {
  moment: saved,
  aboutFilters: "In this saved file, filters only hide cells: the answer, ranks, tests and effects are those of the whole grid.",
  view({ metric, on, threshold }) {
    const view = held("views", metric, on, threshold);
    if (!view) throw new Error(`This saved file has no view of ${metric} with the threshold ${threshold}. The live dashboard has.`);
    return view;
  },
  detail: (measure, cell) => held("details", source.view(measure).fitted, measure.on, cell) ?? { missing: "This saved file has no report on this cell. The live dashboard has." },
};

show();
