"""Planning, running, tuning and submitting sweeps."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from fullgrid.analysis.reports.comparison import CellName
from fullgrid.analysis.results import Results
from fullgrid.errors import InputError, unknown
from fullgrid.records import Cell, Tuned
from fullgrid.report import Report
from fullgrid.scoring.split import VALIDATION
from fullgrid.search.planning.changes import report_hidden_runs
from fullgrid.search.planning.grid import resolve
from fullgrid.search.planning.overview import overview
from fullgrid.search.planning.plan import Plan, add_tuned, bring_up_to_date, check_unchanged, stored_plan
from fullgrid.search.running.driver import run_sweep, store_plan, train_missing, working_on
from fullgrid.search.running.executors import Place
from fullgrid.store import Store
from fullgrid.store.runs import MANIFEST
from fullgrid.sweep import Sweep

DEMO = {
    "data": {"preset": "demo"},
    "split": {"folds": 3, "test": 0.2},
    "grid": {
        "dataset": ["majority", "consensus", "consensus_extended"],
        "model": ["linear", "cnn"],
        "augmentation": ["none", {"name": "tfidf", "synonyms": "none", "label": "tfidf"}],
        "balancing": ["none", "weights"],
    },
    "seeds": 3,
}


def as_sweep(sweep: Sweep | str | Path) -> Sweep:
    return sweep if isinstance(sweep, Sweep) else Sweep.load(sweep)


def _is_results_folder(sweep: Sweep | str | Path) -> bool:
    return not isinstance(sweep, Sweep) and ("://" in str(sweep) or Path(sweep, MANIFEST).is_file())


def _planned(sweep: Sweep | str | Path, out: str | Path | None, to_train: bool = True) -> tuple[Plan, Store]:
    """Check everything, and write nothing. A results folder stands for the sweep last run into it."""
    if _is_results_folder(sweep):
        if out is not None and str(out) != str(sweep):
            raise InputError(f"{sweep} is a results folder, which goes on in place; leave out --out")
        store = Store(str(sweep))
        plan = stored_plan(store)
        check_unchanged(plan, plan.manifest.cells)
        bring_up_to_date(plan)
        return plan, store
    sweep, store = as_sweep(sweep), Store(out or "results")
    return resolve(sweep, store.manifest(), to_train=to_train), store


def run(
    sweep: Sweep | str | Path,
    out: str | Path | None = None,
    address: str | None = None,
    race: bool = False,
    inline: bool = False,
    track: str | None = None,
) -> Results:
    """Train just the runs that `out` ("results" by default) lacks: this starts, resumes and extends a sweep.

    They train on a private Ray, on the cluster at `address`, or `inline` in this process with no Ray.
    With `track="mlflow"` they are mirrored to MLflow.
    Runs that raise are stored as failed; see `Results.complete`. Bad input raises InputError before any training.
    """
    if track not in (None, "mlflow"):
        raise unknown("tracker", track, ["mlflow"])
    place = Place(address, inline).checked()
    plan, store = _planned(sweep, out)
    plan.manifest.race = race
    run_sweep(plan, store, place, bool(track))
    return Results(plan.snapshot(store))


def demo(out: str | Path = "demo-results") -> Results:
    """A small whole sweep on a synthetic corpus, with no download."""
    return run(Sweep.model_validate(DEMO), out)


def plan(
    sweep: Sweep | str | Path,
    out: str | Path | None = None,
    estimate: bool = False,
    gpus: int | None = None,
    address: str | None = None,
) -> pd.DataFrame:
    """A row per cell with its training-set size and its runs done and missing; with `estimate`, hours per model."""
    if gpus is not None and gpus < 1:
        raise InputError(f"gpus must be 1 or more, not {gpus}")
    planned, store = _planned(sweep, out, to_train=estimate or gpus is not None)
    store.refresh()
    report_hidden_runs(planned, store)
    snapshot = planned.snapshot(store)
    cells = overview(planned, snapshot)
    if estimate or gpus:
        from fullgrid.search.running.estimate import estimate as hours

        timed = hours(planned, snapshot, address, gpus)
        return Report(timed.table, f"{cells.caption}\n{timed.caption}", timed.marks).frame()
    return cells.frame()


def tune(
    sweep: Sweep | str | Path,
    out: str | Path | None = None,
    address: str | None = None,
    cells: Sequence[CellName] | None = None,
    inline: bool = False,
) -> Results:
    """Search the sweep's `tune.space` for its leading cells, or for `cells`, and confirm the best over the seeds."""
    from fullgrid.search.running.tuning import Study, search, space_for

    sweep, place = as_sweep(sweep), Place(address, inline).checked()
    if sweep.tune is None:
        raise InputError("the sweep has no `tune` block, such as tune: {trials: 20, space: {epochs: [2, 3, 4]}}")
    previous = Store(out or "results").manifest()
    planned, store = _planned(sweep, out)
    planned.manifest.race = bool(previous and previous.race)
    tunable = [cell for cell in planned.manifest.cells if not cell.tuned_from and space_for(planned, cell, sweep.tune)]
    if not tunable:
        raise InputError(f"tune.space: no model in the grid takes {', '.join(sweep.tune.space)}")
    with working_on(store):
        store_plan(planned, store)
        chosen = _cells_to_tune(planned, store, place, cells or sweep.tune.cells, tunable)
        studies = [Study(planned, store, cell, sweep.tune) for cell in chosen]
        search(planned, store, studies, place)
        for study in studies:
            add_tuned(planned, Tuned(cell=study.cell.id, settings=study.best()))
        store.write_manifest(planned.manifest)
        ids = {cell.id for cell in chosen}
        train_missing(planned, store, place, [c for c in planned.manifest.cells if ids & {c.id, c.tuned_from}])
    return Results(planned.snapshot(store))


def _cells_to_tune(
    plan: Plan, store: Store, place: Place, wanted: int | Sequence[CellName], tunable: list[Cell]
) -> list[Cell]:
    by_id = {cell.id: cell for cell in tunable}
    if isinstance(wanted, int):
        if wanted >= len(tunable):
            return tunable
        train_missing(plan, store, place)  # There are no leaders until the grid has run.
        ranked = plan.snapshot(store).ranked(plan.manifest.metric, VALIDATION)
        return [cell for cell in ranked if cell.id in by_id][:wanted]
    snapshot = plan.snapshot(store)
    named = {cell.tuned_from or cell.id: cell for cell in map(snapshot.cell, wanted)}
    for key in named.keys() - by_id.keys():
        raise InputError(f"{plan.manifest.name(named[key])} takes none of the settings in tune.space")
    return [by_id[key] for key in named]


def submit(sweep: Sweep | str | Path, address: str, out: str | Path, race: bool = False) -> str:
    """Start the sweep as a Ray job that outlives this process, and return the job's id."""
    from fullgrid.search.running.jobs import submit as send

    return send(as_sweep(sweep), address, str(out), race)
