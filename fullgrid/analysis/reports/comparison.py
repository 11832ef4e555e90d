"""One cell against another, or against a published result."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from fullgrid.analysis.reports.ranking import check_alpha
from fullgrid.analysis.stats.bootstrap import interval, resampled_means
from fullgrid.errors import InputError
from fullgrid.records import Cell
from fullgrid.report import Marks, Report
from fullgrid.scoring.welch import Sample, hedges_g, welch
from fullgrid.store.snapshot import Snapshot
from fullgrid.validation import Strict, validated

CellName = int | str | Mapping[str, Any]
SCORES = ("mean_a", "std_a", "mean_b", "std_b", "gap", "gap_low", "gap_high")


class Published(Strict):
    mean: float = Field(ge=-100, le=100)
    std: float = Field(ge=0)
    n: int = Field(ge=2)

    @model_validator(mode="after")
    def _as_fractions(self) -> Self:
        if abs(self.mean) > 1:  # No metric exceeds 1, so this is in percent, as papers print it.
            self.mean, self.std = self.mean / 100, self.std / 100
        return self


def _side(snapshot: Snapshot, name: CellName, metric: str) -> Cell | Published:
    if isinstance(name, str) and name.replace(" ", "").startswith(("mean=", "std=", "n=")):
        name = {key.strip(): value for key, _, value in (pair.partition("=") for pair in name.split(","))}
    if isinstance(name, Mapping) and name.keys() & Published.model_fields.keys():
        return validated(Published, dict(name), "published result")
    cell = snapshot.cell(name, metric)
    if not snapshot.done(cell):
        raise InputError(f"{snapshot.manifest.name(cell)} has no finished run yet")
    return cell


def contrast(
    snapshot: Snapshot, a: Cell | Published, b: Cell | Published, metric: str, part: str, alpha: float
) -> dict[str, Any]:
    """The evidence that `a` is better than `b`."""
    samples = [
        Sample.of(snapshot.scores(side, metric, part))
        if isinstance(side, Cell)
        else Sample(side.mean, side.std, side.n)
        for side in (a, b)
    ]
    t, df, p = map(float, welch(samples[0], samples[1]))
    low = high = np.nan
    if isinstance(a, Cell) and isinstance(b, Cell):
        low, high = interval(np.subtract(*resampled_means(snapshot, [a, b], metric, part)), alpha)
    if np.isnan(p):
        verdict = "too few seeds"
    else:
        verdict = "not shown to be better" if p >= alpha else "better" if low > 0 else "better on these posts"
    sides = {
        f"{key}_{side}": x for side, sample in zip("ab", samples, strict=True) for key, x in sample._asdict().items()
    }
    gap = sides["mean_a"] - sides["mean_b"]
    tests = {"t": t, "df": df, "p": p, "hedges_g": hedges_g(*samples), "verdict": verdict}
    return sides | {"gap": gap, "gap_low": low, "gap_high": high} | tests


def compare(
    snapshot: Snapshot, a: CellName, b: CellName, metric: str | None = None, on: str = "validation", alpha: float = 0.05
) -> Report:
    metric, part = snapshot.measure(metric, on)
    check_alpha(alpha)
    sides = [_side(snapshot, name, metric) for name in (a, b)]
    names = [snapshot.manifest.name(side) if isinstance(side, Cell) else "published" for side in sides]
    row: dict[str, Any] = {"a": names[0], "b": names[1]} | contrast(snapshot, sides[0], sides[1], metric, part, alpha)
    notes = [f"Is a better than b in {metric} (× 100) on {part}? Welch's one-tailed test, α = {alpha:g}, not adjusted."]
    if "published" in names:
        notes.append("A published result has other posts and no predictions, so only the seeds' noise is counted.")
    else:
        notes.append(f"The gap's {100 * (1 - alpha):g}% interval is a bootstrap over seeds and posts.")
    if row["gap"] < 0:
        notes.append("b is ahead: swap the two to test that.")
    return Report(pd.DataFrame([row]), " ".join(notes), Marks(SCORES, p=("p",)))
