"""A results folder, and the questions that it answers."""

import pkgutil
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from fullgrid.analysis.reports.comparison import CellName, compare
from fullgrid.analysis.reports.corpora import across_corpora
from fullgrid.analysis.reports.effects import effects
from fullgrid.analysis.reports.greedy import greedy
from fullgrid.analysis.reports.mistakes import errors, groups
from fullgrid.analysis.reports.ranking import ranking
from fullgrid.analysis.reports.runs import fitted_predictions, runs_frame
from fullgrid.analysis.reports.status import status
from fullgrid.analysis.reports.thresholds import calibration, thresholds
from fullgrid.errors import InputError, listed
from fullgrid.report import Report
from fullgrid.store import Store
from fullgrid.store.snapshot import Snapshot, Where
from fullgrid.terminal import say


class Results:
    """The sweep last run into a folder, as it was when loaded.

    Tables are data frames with scores as fractions and a caption in `attrs["caption"]`. `where` is a dict of
    levels (or lists of them) by factor, or a text such as "model=cnn,balancing=weights". `threshold` is "none" or
    "fitted", by default as the sweep has it.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot

    def __repr__(self) -> str:
        return f"<Results {self.snapshot.store.folder.address}: {status(self.snapshot).caption.splitlines()[0]}>"

    @property
    def complete(self) -> bool:
        """Whether every run that the sweep asks for is done."""
        return not any(self.snapshot.missing(cell) for cell in self.snapshot.manifest.cells)

    @cached_property
    def runs(self) -> pd.DataFrame:
        return runs_frame(self.snapshot)

    def predictions(self, run_id: CellName) -> pd.DataFrame:
        """What a run said of each post that it was scored on, in the sets that the sweep has now.

        Given a rank or a cell's levels instead of a run's id, it has all that cell's runs, told apart by `seed`.
        """
        if isinstance(run_id, str) and (run_id in self.snapshot.store.runs or re.fullmatch(r"[0-9a-f]{20}", run_id)):
            return self._predictions(run_id)
        if not (runs := self.snapshot.done(self.snapshot.cell(run_id))):
            raise InputError(f"{run_id} has no finished run yet")
        return pd.concat([self._predictions(x.run.run_id).assign(seed=x.run.seed) for x in runs], ignore_index=True)

    def _predictions(self, run_id: str) -> pd.DataFrame:
        snapshot, table = self.snapshot, self.snapshot.store.predictions(run_id)
        for cell in snapshot.manifest.cells if snapshot.goal else []:
            for each in (each for each in snapshot.done(cell) if each.run.run_id == run_id):
                table = fitted_predictions(snapshot, cell, each)
        frame = table.drop_columns("run_id").to_pandas()
        now, then = self.snapshot.manifest.tests, self.snapshot.store.runs[run_id].run.tests
        stale = [name for name, test in then.items() if name not in now or now[name].key != test.key]
        return frame[~frame["part"].isin(stale)].reset_index(drop=True)

    def status(self) -> pd.DataFrame:
        """Runs done, failed and missing for each model, and the time left."""
        return self._credited(status(self.snapshot))

    def table(
        self,
        metric: str | None = None,
        on: str = "validation",
        where: Where = None,
        top: int | None = None,
        alpha: float = 0.05,
        correction: str = "holm",
        by: str | None = None,
        threshold: str | None = None,
    ) -> pd.DataFrame:
        """The ranking. `by` groups its rows by a factor, and `top` then counts within each group."""
        view = self.snapshot.at_threshold(threshold, metric)
        return self._credited(ranking(view, metric, on, where, top, alpha, correction, by))

    def compare(
        self,
        a: CellName | float,
        b: CellName | float,
        metric: str | None = None,
        on: str = "validation",
        alpha: float = 0.05,
        threshold: str | None = None,
    ) -> pd.DataFrame:
        """Is `a` better than `b`? Each is a rank, a cell's levels, a published {"mean", "std", "n"} or one score."""
        return self._credited(compare(self.snapshot.at_threshold(threshold, metric), a, b, metric, on, alpha))

    def effects(
        self,
        metric: str | None = None,
        on: str = "validation",
        where: Where = None,
        alpha: float = 0.05,
        threshold: str | None = None,
    ) -> pd.DataFrame:
        """Each level's mean, and the share of variance of each factor and pair of factors."""
        return self._credited(effects(self.snapshot.at_threshold(threshold, metric), metric, on, where, alpha))

    def greedy(
        self, metric: str | None = None, where: Where = None, alpha: float = 0.05, threshold: str | None = None
    ) -> pd.DataFrame:
        """What the two-stage greedy search would have picked, beside the full grid's winner."""
        return self._credited(greedy(self.snapshot.at_threshold(threshold, metric), metric, where, alpha))

    def thresholds(
        self, cell: CellName = 1, on: str = "validation", of: object | None = None, threshold: str | None = None
    ) -> pd.DataFrame:
        """Precision, recall and the share flagged along the threshold on a class, by default the rarest."""
        return self._credited(thresholds(self.snapshot.at_threshold(threshold), cell, on, of))

    def calibration(
        self, cell: CellName = 1, on: str = "validation", of: object | None = None, threshold: str | None = None
    ) -> pd.DataFrame:
        """Bins of posts by their probability of a class, with the share that has it."""
        return self._credited(calibration(self.snapshot.at_threshold(threshold), cell, on, of))

    def errors(
        self, cell: CellName = 1, top: int | None = None, on: str = "validation", threshold: str | None = None
    ) -> pd.DataFrame:
        """The posts that a cell gets wrong, with their text and votes. Likely label errors come first."""
        return self._credited(errors(self.snapshot.at_threshold(threshold), cell, top, on))

    def groups(self, cell: CellName = 1, on: str = "validation", threshold: str | None = None) -> pd.DataFrame:
        """A cell's bias metrics for each group of the sweep's `terms`."""
        return self._credited(groups(self.snapshot.at_threshold(threshold), cell, on))

    def query(self, sql: str, threshold: str | None = None) -> pd.DataFrame:
        """One DuckDB SELECT over `runs`, `cells` (the default ranking), `predictions` and `posts`."""
        from fullgrid.analysis.sql import query

        return query(self.snapshot.at_threshold(threshold), sql, posts=True).frame()

    def _credited(self, report: Report) -> pd.DataFrame:
        return report.noting(self.snapshot.manifest.credited("")).frame()

    def to_html(self) -> str:
        """The dashboard as one offline page. It holds no post's text."""
        from fullgrid.analysis.pages.offline import offline_page

        return offline_page(self.snapshot)

    def plot(self, kind: str, **options: Any) -> Any:
        """A Matplotlib figure for a paper's column: `leaderboard`, `effects`, `thresholds` or `cost`."""
        return pkgutil.resolve_name("fullgrid.analysis.figures:figure")(self.snapshot, kind, **options)

    def _repr_html_(self) -> str:
        return str(pkgutil.resolve_name("fullgrid.analysis.pages.notebook:ranking_html")(self.snapshot))

    def dashboard(self, port: int = 0) -> None:
        """Serve the live dashboard on loopback, until interrupted."""
        from fullgrid.analysis.pages.server import serve

        serve(self.snapshot.store.folder.address, port)


def load(folder: str | Path) -> Results:
    """Open a results folder: a path, or an address such as s3://bucket/sweep. Safe while a sweep runs."""
    store = Store(folder)
    manifest = store.required_manifest()
    store.refresh()
    if store.damaged:
        say(f"Left out damaged files, whose runs the next `run` trains again: {listed(store.damaged, 5, 1000)}")
    return Results(Snapshot(store, manifest))


def side_by_side(
    folders: Sequence[str | Path | Results],
    metric: str | None = None,
    on: str = "validation",
    where: Where = None,
    top: int | None = None,
    threshold: str | None = None,
) -> pd.DataFrame:
    """The cells that sweeps of several corpora share: a column of means for each folder, and their mean rank."""
    each = [folders] if isinstance(folders, str | Path | Results) else folders
    snapshots = [(folder if isinstance(folder, Results) else load(folder)).snapshot for folder in each]
    report = across_corpora(snapshots, metric, on, where, top, threshold)
    credits = "; ".join(dict.fromkeys(filter(None, (snapshot.manifest.credit for snapshot in snapshots))))
    return report.noting(f"Data: {credits}." if credits else "").frame()
