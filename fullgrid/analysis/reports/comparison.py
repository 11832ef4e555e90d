"""One cell against another, or against a published result."""

import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, FiniteFloat, model_validator

from fullgrid.analysis.evidence import Evidence, check_alpha, evidence
from fullgrid.analysis.stats.paired import Gaps, gaps, over_score
from fullgrid.errors import InputError
from fullgrid.records import Cell
from fullgrid.report import Report
from fullgrid.scoring.split import VALIDATION
from fullgrid.scoring.welch import Sample, hedges_g, welch
from fullgrid.store.snapshot import Snapshot
from fullgrid.validation import Strict, validated

CellName = int | str | Mapping[str, Any]
SCORES = ["mean_a", "std_a", "mean_b", "std_b", "gap", "gap_low", "gap_high"]


class Published(Strict):
    """A paper's mean over runs, or a leaderboard's single score."""

    mean: FiniteFloat
    std: FiniteFloat | None = Field(None, ge=0)
    n: int = Field(1, ge=1)

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.std is None) != (self.n == 1):
            raise ValueError("give a mean alone, or with both std and an n of 2 or more")
        return self


def _side(found: Evidence, name: CellName | float) -> Cell | Sample:
    if isinstance(name, float) or (isinstance(name, str) and re.fullmatch(r"-?\d*\.\d+", name)):
        return _published(found, {"mean": name})
    given = name
    if isinstance(name, str):
        given = {key.strip(): value for key, _, value in (pair.partition("=") for pair in name.split(","))}
    factors = found.snapshot.manifest.factors.keys()
    if isinstance(given, Mapping) and given.keys() & Published.model_fields.keys() - factors:
        return _published(found, given)
    cell = found.snapshot.cell(name, found.name)
    found.require(cell)
    return cell


def _published(found: Evidence, given: Mapping[str, Any]) -> Sample:
    result = validated(Published, dict(given), "published result")
    # No such metric exceeds 1, so a larger figure is in percent, as papers print it.
    scale = 100 if found.metric.percent and abs(result.mean) > 1 else 1
    if abs(result.mean) > scale > 1:
        raise InputError(f"published result: {found.name} is at most 100, not {result.mean:g}")
    return Sample(result.mean / scale, np.nan if result.std is None else result.std / scale, result.n)


def _paired(found: Evidence, a: Cell | Sample, b: Cell | Sample) -> Gaps:
    """NaN against a published mean over runs, which only Welch's test can judge."""
    if isinstance(a, Cell) and isinstance(b, Cell):
        return gaps(found.luck([a]), found.luck([b]))
    ours, theirs = (a, b) if isinstance(a, Cell) else (b, a)
    if isinstance(ours, Cell) and isinstance(theirs, Sample) and theirs.n == 1:
        lead = over_score(found.luck([ours]), np.asarray(found.signed(theirs).mean).item())
        return lead if ours is a else lead._replace(size=-lead.size)
    return Gaps(*np.full((3, 1, 1), np.nan))


def contrast(found: Evidence, a: Cell | Sample, b: Cell | Sample, alpha: float) -> dict[str, Any]:
    """The evidence that `a` is better than `b`. A positive gap favours `a`, whichever way the metric runs."""
    samples = [found.sample(side) if isinstance(side, Cell) else side for side in (a, b)]
    signed = [found.signed(each) for each in samples]
    t, df, p = map(float, welch(signed[0], signed[1]))
    paired, testable = _paired(found, a, b), all(found.testable(side) for side in (a, b) if isinstance(side, Cell))
    p_paired = paired.p.item() if testable else np.nan
    verdicts = {"too few seeds": not testable, "better": p_paired < alpha, "better on these posts": p < alpha}
    row = {f"{key}_{side}": x for side, each in zip("ab", samples, strict=True) for key, x in each._asdict().items()}
    return row | {
        "gap": float(np.subtract(signed[0].mean, signed[1].mean)),
        **dict(zip(("gap_low", "gap_high"), paired.interval(alpha).ravel(), strict=True)),
        "t": t if np.isfinite(t) else np.nan,
        "df": df,
        "p": p,
        "p_paired": p_paired,
        "hedges_g": hedges_g(*signed),
        "verdict": next((verdict for verdict, holds in verdicts.items() if holds), "not shown to be better"),
    }


def compare(
    snapshot: Snapshot,
    a: CellName | float,
    b: CellName | float,
    metric: str | None = None,
    on: str = VALIDATION,
    alpha: float = 0.05,
) -> Report:
    found = evidence(snapshot, metric, on)
    check_alpha(alpha)
    sides = [_side(found, name) for name in (a, b)]
    names = [snapshot.manifest.name(side) if isinstance(side, Cell) else "published" for side in sides]
    row: dict[str, Any] = {"a": names[0], "b": names[1]} | contrast(found, sides[0], sides[1], alpha)
    notes = [f"Is a better than b in {found.label} on {on}? One-tailed tests, α = {alpha:g}, not adjusted."]
    published, interval = [side for side in sides if isinstance(side, Sample)], f"{100 * (1 - alpha):g}% interval"
    if not published:
        notes.append(f"p_paired and the {interval} of a's lead count the luck of posts and seeds; p is Welch's.")
    elif any(side.n != 1 for side in published):
        notes.append("A published result has other posts and no predictions, so there is only Welch's test over runs.")
    else:
        notes.append(f"The published score is taken as exact, and judged by our {interval} over posts and seeds.")
    if row["gap"] < 0:
        notes.append("b is ahead: swap the two to test that.")
    return Report(pd.DataFrame([row]), " ".join(notes), found.marks(SCORES, ["p", "p_paired"]))
