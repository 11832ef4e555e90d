"""Print the tables of docs/statistics.md."""

import pandas as pd

import fullgrid
from benchmarks import racing
from benchmarks.verdicts.corpora import GRIDS, draws
from benchmarks.verdicts.generated import World
from benchmarks.verdicts.measures import best_called_worse, idle_matters, on_real_posts, with_a_rare_class

DRAWS, SWEEPS = 100, 400
DESIGNS = {"10 folds": 10, "3 runs": 3}
CORPORA = {"Gab": "ghc", "Stormfront": "stormfront"}
WORLDS = {
    "24 cells": (World(), SWEEPS // 4),
    "240 cells": (World(cells=240), SWEEPS // 4),
    "24 cells, three classes": (World(shares=(0.75, 0.2, 0.05)), SWEEPS // 4),
    "24 cells, a class of 6 posts": (World(shares=(0.85, 0.15 - 6 / 2700, 6 / 2700)), SWEEPS // 4),
    "2 cells, threads of 25 posts": (World(cells=2, models=1, thread=25), SWEEPS),
    "24 cells, threads of 25 posts": (World(thread=25), SWEEPS // 4),
    "24 cells, rivals collapse in 5% of runs": (World(collapse=0.05), SWEEPS),
    "The same with 25,000 posts": (World(collapse=0.05, posts=25_000), SWEEPS // 2),
}


def show(columns: dict[str, dict[str, str]], title: str) -> None:
    print(fullgrid.render(pd.DataFrame(columns).rename_axis(title).reset_index()), flush=True)


def real(grid: str) -> None:
    columns = {}
    for title, name in CORPORA.items():
        drawn = list(draws(name, GRIDS[grid], DRAWS))
        columns |= {f"{title}, {design}": on_real_posts(drawn, seeds) for design, seeds in DESIGNS.items()}
    show(columns, f"The {grid} grid, {DRAWS} draws")


def generated() -> None:
    columns = {
        design: {name: f"{best_called_worse(*world, seeds):.1%}" for name, world in WORLDS.items()}
        | {"`effects` finds any term, with threads": f"{idle_matters(World(thread=25), SWEEPS, seeds):.1%}"}
        for design, seeds in DESIGNS.items()
    }
    show(columns, "A truly best cell called `worse`")
    ours, by_fold = with_a_rare_class(SWEEPS // 4)
    print(f"A class of 6 posts biases gaps by up to {ours:.1f} points; with folds scored apart, {by_fold:.1f}.\n")


if __name__ == "__main__":
    for name in GRIDS:
        real(name)
    generated()
    racing.main()
