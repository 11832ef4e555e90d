"""Clearing a results folder of the runs that its sweep no longer uses."""

import contextlib
from pathlib import Path

import pandas as pd

from fullgrid.errors import InputError, counted
from fullgrid.report import Marks, Report
from fullgrid.store import Store
from fullgrid.store.activity import read_activity
from fullgrid.store.runs import run_file


def prune(results: str | Path, remove: bool = False) -> pd.DataFrame:
    """A row for each stored run that the sweep last run into a folder does not use. With `remove`, they are deleted."""
    store = Store(results)
    store.required_manifest()
    with store.folder.writing() if remove else contextlib.nullcontext():
        if (
            remove
            and not store.folder.local
            and (activity := read_activity(store.folder))
            and activity.state == "running"
        ):
            raise InputError(f"another fullgrid is writing to {store.folder.address}; wait for it")
        manifest = store.required_manifest()
        cells = {cell.id for cell in manifest.cells}
        runs = sorted((each.run for each in store.refresh().values()), key=lambda run: run.finished)
        unused = [run for run in runs if run.cell not in cells or run.seed >= manifest.seeds]
        for run in unused if remove else []:
            store.folder.delete(run_file(run.run_id))
    rows = [(x.run_id, x.recipe.dataset.name, x.recipe.model.name, x.seed, x.status, x.seconds) for x in unused]
    table = pd.DataFrame(rows, columns=["run_id", "dataset", "model", "seed", "status", "seconds"])
    caption = (
        f"{'Removed ' * remove}{counted(len(unused), 'run')} of {len(runs):,} that the current sweep does not use."
    )
    caption += " Nothing was removed; --remove does that." if unused and not remove else ""
    return Report(table, caption, Marks(durations=("seconds",))).frame()
