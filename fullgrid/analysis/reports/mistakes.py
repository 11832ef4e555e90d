"""What one cell gets wrong: post by post, and on the posts that name each group."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from fullgrid.analysis.reports.comparison import CellName
from fullgrid.analysis.reports.thresholds import INTERVAL, Said, said_by
from fullgrid.errors import InputError, counted
from fullgrid.records import Cell
from fullgrid.report import Marks, Report
from fullgrid.scoring.answers import Weights
from fullgrid.scoring.bias import BIAS_METRICS, EQUAL_RECALL
from fullgrid.scoring.decisions import wilson
from fullgrid.scoring.split import VALIDATION
from fullgrid.scoring.suspects import suspects
from fullgrid.store.posts import read_posts
from fullgrid.store.snapshot import Snapshot


def errors(snapshot: Snapshot, cell: Cell | CellName = 1, top: int | None = None, on: str = VALIDATION) -> Report:
    """It holds the posts' text, so it is not for the pages. A post that several runs scored gets their mean."""
    if top is not None and top < 1:
        raise InputError(f"top must be 1 or more, not {top}")
    said, scheme = said_by(snapshot, cell, on), snapshot.truth.scheme
    posts = read_posts(snapshot.store.folder, snapshot.manifest, text=True)
    asked = [q for q, (_, own) in enumerate(said.answers.questions) if len(own.labels)]
    votes = ["against", "votes"] if scheme.multi_label else scheme.vote_columns
    table = pd.concat([_wrong(said.on_question(q), posts, votes, bool(snapshot.goal)) for q in asked])
    table = table.sort_values(["suspect", "confidence"], ascending=False, kind="stable")
    shown = table[:top].reset_index(drop=True)
    wrong = counted(len(table), "label" if scheme.multi_label else "post")
    caption = (
        f"{said.scope}: {wrong} wrong{f' ({len(shown):,} shown)' * (len(shown) < len(table))}, "
        f"the {table['suspect'].sum():,} likely label errors (suspect) first. confidence is the probability (%) of the "
        "predicted class. A suspect may be a hard post with the right label: read it before relabelling."
    )
    return Report(shown, caption, Marks(("confidence",)))


def _wrong(said: Said, posts: pa.Table, votes: list[str], fitted: bool) -> pd.DataFrame:
    """Of one question. `votes` names the columns of its classes."""
    answers, classes = said.answers, np.array(said.answers.scheme.classes)
    rows, first, places = np.unique(said.rows, return_index=True, return_inverse=True)
    mean_of = sparse.csr_array((said.weights, (places, np.arange(len(places)))))
    probabilities, labels = mean_of @ answers.calibrated, answers.labels[first]
    decisions = mean_of @ answers.scheme.one_hot(answers.predicted)
    predicted = answers.scheme.decide(decisions + 1e-6 * probabilities if fitted else probabilities)
    wrong = np.flatnonzero(predicted != labels)
    columns = {
        "id": posts["id"].take(rows[wrong]).to_pandas(),
        "label": classes[labels[wrong]],
        "predicted": classes[predicted[wrong]],
        "confidence": probabilities[wrong, predicted[wrong]],
        "suspect": suspects(labels, probabilities)[wrong],
        **dict(zip(votes, answers.votes[first[wrong]].T, strict=True)),
        "text": posts["text"].take(rows[wrong]).to_pandas(),
    }
    return pd.DataFrame(columns)


def groups(snapshot: Snapshot, cell: Cell | CellName = 1, on: str = VALIDATION) -> Report:
    """The bias metrics for each group of the sweep's `terms`, on all the cell's runs together."""
    if (mentions := snapshot.truth.mentions) is None:
        raise InputError("this sweep has no `terms`; add the key and `fullgrid run` it again, which trains nothing")
    said, rows = said_by(snapshot, cell, on), []
    harmless = ~said.answers.scheme.harmful(said.answers.labels)
    each = zip(snapshot.manifest.terms, mentions[said.rows].T, strict=True)
    for group, named in [("(any group)", said.answers.named), *each]:
        answers, sizes = replace(said.answers, named=named), said.weights * named
        scores = {name: metric.weighted(answers, Weights(said.weights))[0] for name, metric in BIAS_METRICS.items()}
        size, rate = sizes @ harmless, scores.pop("group_fpr")
        low, high = wilson(rate * size, size)
        counts = {"group": group, "harmless": round(size), "harmful": round(sizes.sum() - size)}
        rows.append(counts | {"group_fpr": rate, "ci_low": low, "ci_high": high} | scores)
    caption = (
        f"{said.scope}: the posts that name each group, and scores (× 100). group_fpr is the share flagged of those "
        f"labelled {snapshot.manifest.harmless}, with a {INTERVAL}, and then at the threshold that finds "
        f"{EQUAL_RECALL:.0%} of all harmful posts. A low bpsn_auc means false alarms, and a low bnsp_auc misses."
    )
    return Report(pd.DataFrame(rows), caption, Marks(tuple(rows[0])[3:]))
