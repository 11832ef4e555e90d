"""Each annotator beside the others who voted on the same posts."""

import numpy as np
import pandas as pd
from scipy import special

from fullgrid.datasets.corpus import Corpus
from fullgrid.report import Marks, Report
from fullgrid.scoring.labels import majority_labels

_Z = float(special.ndtri(0.975))
_VALUES_AT_ONCE = 4_000_000


def annotator_report(corpus: Corpus) -> Report:
    ballots, size, votes = corpus.ballots, len(corpus.annotators), corpus.votes
    others = votes.sum(axis=1)[ballots.post] - ballots.count
    judged = np.flatnonzero((ballots.annotator >= 0) & (others > 0))
    post, who, label, count = (column[judged] for column in vars(ballots).values())

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(who, values, size) / n

    agrees = np.empty(len(judged), bool)
    for part in np.array_split(np.arange(len(judged)), 1 + len(judged) * votes.shape[1] // _VALUES_AT_ONCE):
        rest = votes[post[part]]
        rest[np.arange(len(part)), label[part]] -= count[part]
        agrees[part] = majority_labels(rest, corpus.ties) == label[part]
    n = np.bincount(who, minlength=size).astype(float)
    n[n == 0] = np.nan
    columns = {"agreement": (rate := mean(agrees))}
    middle, half = rate + _Z**2 / (2 * n), _Z * np.sqrt(rate * (1 - rate) / n + _Z**2 / (4 * n**2))
    columns |= {f"agreement_{end}": (middle + way * half) / (1 + _Z**2 / n) for end, way in (("low", -1), ("high", 1))}
    for c, name in enumerate(corpus.classes):
        own = label == c
        gaps = own - (votes[post, c] - own * count) / others[judged]
        lean, free = mean(gaps), np.where(n > 1, n - 1, np.nan)
        half = special.stdtrit(free, 0.975) * np.sqrt(np.maximum(mean(gaps**2) - lean**2, 0) / free)
        columns |= {f"lean_{name}": lean, f"lean_{name}_low": lean - half, f"lean_{name}_high": lean + half}
    cast = np.bincount(ballots.annotator + 1, ballots.count, size + 1)[1:].round().astype(int)
    table = pd.DataFrame({"annotator": corpus.annotators, "votes": cast} | columns)
    caption = (
        "Agreement: how often (%) an annotator's vote is the majority of the other votes on the post. Lean: how many "
        "points more often they choose a class than the others do on the same posts. Both with 95% intervals."
    )
    table = table.sort_values(["agreement", "votes"], ascending=False, kind="stable", ignore_index=True)
    return Report(table, caption, Marks(scores=tuple(columns)))
