"""The cells that sweeps of several corpora share, side by side."""

from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from fullgrid.analysis.evidence import evidence
from fullgrid.analysis.stats.friedman import friedman
from fullgrid.errors import InputError, about, counted, listed
from fullgrid.records import Cell
from fullgrid.report import Report, free_names
from fullgrid.scoring.split import VALIDATION
from fullgrid.store.snapshot import Snapshot, Where

FRIEDMAN_FROM = 3


def across_corpora(
    snapshots: list[Snapshot],
    metric: str | None = None,
    on: str = VALIDATION,
    where: Where = None,
    top: int | None = None,
    threshold: str | None = None,
) -> Report:
    addresses = [snapshot.store.folder.address for snapshot in snapshots]
    if len({snapshot.store.folder.path("") for snapshot in snapshots}) < max(2, len(snapshots)):
        raise InputError("give two or more results folders, each once")
    if top is not None and top < 1:
        raise InputError(f"top must be 1 or more, not {top}")
    if metric is None and len(metrics := dict.fromkeys(each.manifest.metric for each in snapshots)) > 1:
        raise InputError(f"these sweeps rank by {listed(metrics)}; choose one metric with --metric")
    if threshold is None and len({each.threshold for each in snapshots}) > 1:
        raise InputError("only some of these sweeps fit their thresholds; choose none or fitted with --threshold")
    factors = list(dict.fromkeys(factor for snapshot in snapshots for factor in snapshot.manifest.factors))
    points = []
    for address, snapshot in zip(addresses, snapshots, strict=True):
        with about(address):
            found = evidence(snapshot.at_threshold(threshold, metric), metric, on)
            points.append(_points(found.snapshot, found.name, on, where, factors))
    # Points of the grid that are one recipe in every sweep make one row.
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    for point in points[0]:
        if all(point in own for own in points):
            shared.setdefault(tuple(own[point][0].id for own in points), point)
    if not shared:
        raise InputError(f"no cell with the same levels has a {found.name} on {on} in all of these folders")
    names = list(free_names(_short_names(addresses), ["rank", "mean_rank"]).values())
    scores = pd.DataFrame([[own[point][1] for own in points] for point in shared.values()], columns=names)
    ranks = scores.round(12).rank(ascending=found.metric.lower_is_better)
    table = scores.assign(mean_rank=ranks.mean(axis=1)).sort_values("mean_rank", kind="stable")[:top]
    table.insert(0, "rank", np.arange(1, len(table) + 1))
    caption = (
        f"The {counted(len(shared), 'cell')} that {len(names)} corpora share, by their mean rank in {found.label} "
        f"on {on}. {_test(ranks.to_numpy())}"
    )
    levels = pd.DataFrame(list(shared.values()), columns=factors).loc[table.index]
    return Report(table.reset_index(drop=True), caption, found.marks(names)).with_levels(levels, 1)


def _points(
    snapshot: Snapshot, metric: str, on: str, where: Where, factors: list[str]
) -> dict[tuple[str, ...], tuple[Cell, float]]:
    """The cell and its mean at each combination of levels. A factor that a sweep lacks has the level `none`."""
    means = [(cell, snapshot.mean(cell, metric, on)) for cell in snapshot.cells(where)]
    return {
        tuple(levels.get(factor, "none") for factor in factors): (cell, mean)
        for cell, mean in means
        for levels in cell.levels
        if not np.isnan(mean)
    }


def _short_names(addresses: list[str]) -> list[str]:
    names = [PurePosixPath(address).name for address in addresses]
    return names if all(names) and len(set(names)) == len(names) else addresses


def _test(ranks: np.ndarray) -> str:
    if ranks.shape[1] < FRIEDMAN_FROM or len(ranks) < 2:
        return f"Testing the ranks needs {FRIEDMAN_FROM} corpora and 2 cells."
    statistic, p = friedman(ranks)
    return f"Friedman's test that no cell tends to rank higher: χ² = {statistic:.2f}, p = {p:.3g}."
