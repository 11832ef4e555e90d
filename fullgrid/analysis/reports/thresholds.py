"""One cell and one class: what each threshold on its probability gives, and how far that probability can be trusted."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from fullgrid.analysis.reports.comparison import CellName
from fullgrid.errors import InputError, counted
from fullgrid.records import Cell
from fullgrid.report import Marks, Report
from fullgrid.scoring.answers import Answers
from fullgrid.scoring.decisions import CONFIDENCE, curve, equal_bins, wilson
from fullgrid.scoring.metrics import ECE_BINS
from fullgrid.scoring.split import VALIDATION
from fullgrid.store.snapshot import Snapshot

_THRESHOLDS = np.array([1, 2, *range(5, 100, 5), 98, 99]) / 100
INTERVAL = f"{CONFIDENCE:.0%} Wilson interval"


class Said(NamedTuple):
    """What all the runs of a cell said of a set."""

    rows: np.ndarray
    answers: Answers
    weights: np.ndarray
    """A post that several runs were scored on counts once."""
    scope: str

    def on_question(self, q: int) -> "Said":
        known, answers = self.answers.question(q)
        if not len(answers.labels):
            raise InputError(f"{self.scope}: none of them says whether it has the label {answers.scheme.classes[-1]}")
        return Said(self.rows[known], answers, self.weights[known], self.scope)

    def about(self, name: object | None) -> tuple["Said", int]:
        """On the question that a class answers, and the class's place there. By default it is the rarest."""
        q, c = self.answers.scheme.place(self.answers.scheme.focus(name))
        return self.on_question(q), c


def said_by(snapshot: Snapshot, name: Cell | CellName, on: str = VALIDATION) -> Said:
    snapshot.measure(None, on)
    cell = name if isinstance(name, Cell) else snapshot.cell(name)
    if not (runs := snapshot.done(cell, on)):
        raise InputError(f"{snapshot.manifest.name(cell)} has no finished run that was scored on {on} yet")
    weights = snapshot.post_counts(cell, runs, on)
    scope = f"{snapshot.manifest.name(cell)}, on {weights.sum():,.0f} {on} posts from {counted(len(runs), 'run')}"
    rows = np.concatenate([snapshot.rows(cell, each, on) for each in runs])
    return Said(rows, snapshot.answers(cell, runs, on), weights, scope)


def probability_name(snapshot: Snapshot, of: object | None = None) -> str:
    name = snapshot.manifest.classes[snapshot.truth.scheme.focus(of)]
    return f"{'calibrated ' * (snapshot.threshold == 'fitted')}probability of {name}"


def thresholds(snapshot: Snapshot, cell: Cell | CellName = 1, on: str = VALIDATION, of: object | None = None) -> Report:
    """`of` is the class, by default the rarest in training."""
    said, c = said_by(snapshot, cell, on).about(of)
    along = curve(said.answers.calibrated[:, c], said.answers.labels == c, said.weights, _THRESHOLDS)
    columns: dict[str, np.ndarray] = {}
    with np.errstate(all="ignore"):
        for measure in ("precision", "recall"):
            columns |= {measure: np.divide(*along.share(measure)), f"{measure}_low": wilson(*along.share(measure))[0]}
        columns |= {"f1": 2 * along.hits / (along.flagged + along.positives), "flagged": along.flagged / along.posts}
    caption = (
        f"{said.scope}: scores and the share flagged (%) if a post is flagged once its "
        f"{probability_name(snapshot, of)} reaches the threshold. _low is the low end of a {INTERVAL}, by which "
        "`export` meets a target."
    )
    return Report(pd.DataFrame({"threshold": _THRESHOLDS} | columns), caption, Marks(tuple(columns)))


def calibration(
    snapshot: Snapshot, cell: Cell | CellName = 1, on: str = VALIDATION, of: object | None = None
) -> Report:
    """A reliability diagram's bins."""
    said, c = said_by(snapshot, cell, on).about(of)
    scores = said.answers.calibrated[:, c]
    bins = np.unique(equal_bins(scores, ECE_BINS), return_inverse=True)[1]
    posts, expected, hits = (np.bincount(bins, said.weights * x) for x in (1, scores, said.answers.labels == c))
    low, high = wilson(hits, posts)
    columns = {"probability": expected / posts, "observed": hits / posts, "ci_low": low, "ci_high": high}
    caption = (
        f"{said.scope}, in bins of equally many: their mean {probability_name(snapshot, of)}, and the share (%) "
        f"that has that label, with a {INTERVAL}. The two are "
        f"{100 * np.abs(expected - hits).sum() / posts.sum():.1f} points apart on average."
    )
    return Report(pd.DataFrame({"posts": posts.round().astype(int)} | columns), caption, Marks(tuple(columns)))
