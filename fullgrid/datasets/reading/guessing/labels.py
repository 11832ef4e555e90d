"""Guessing how a file holds its labels. Each reading has a rank, and a tie for the best is a question."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fullgrid.datasets.reading.guessing.columns import FEW, VOTES, Column, question, words_of
from fullgrid.datasets.reading.guessing.posts import ANNOTATOR
from fullgrid.datasets.reading.labels import MAX_CLASSES, flag_key, label_key
from fullgrid.errors import InputError, listed
from fullgrid.validation import as_list

_PLAIN = r"labels?|class|choices"
_GOLD = r"(.* )?(gold|hard label)( .*)?"
_LIKELY = (
    rf"{_GOLD}|(.* )?(labels?|class)( .*)?|(.* )?sentiment|stance|"
    r"(is )?(hate(ful| ?speech)?|toxic(ity)?|offensive|abusive|spam)"
)
_MAYBE_VOTER = r"user( ?name| id)?"
_RATER = r"(label|annotator|annotation|ann|rater|coder|judge|worker|vote|a|r)( ?\d+| [a-z])"
_METADATA = (
    r"(.* )?(id|hash|source|lang|language|bot|user|author|platform|subreddit|domain|round|year|date|at|time|count|"
    r"confidence|age|gender|race|split|fold|key|file|index|unnamed \d+)|"
    r"(annotator|worker|rater) (?!labels?$).*|"
    r"(age|gender|number|num|n|total|predictions?|drafts|options|config|meta|soft label) .*"
)


class Rank(IntEnum):
    RATERS, COUNTS, PLAIN, LIKELY, POSSIBLE, UNLIKELY = range(6)


class Reading(NamedTuple):
    rank: Rank
    keys: dict[str, Any]
    column: Column


def guess_labels(columns: list[Column], per_vote: bool) -> dict[str, Any]:
    """The keys for the one best reading. With `per_vote`, each row is one annotator's vote."""
    if answers := _answers({c.name: c for c in columns}):
        return answers
    singles = list(_singles(columns, per_vote))
    readings = sorted([*_raters(columns), *_counts(columns, singles), *singles], key=lambda reading: reading.rank)
    if not readings:
        raise InputError(f"none of the columns looks like labels: {listed(c.name for c in columns)}")
    if readings[0].rank == Rank.UNLIKELY or (len(readings) > 1 and readings[1].rank == readings[0].rank):
        raise question("Which column holds the labels?", _options(readings, flag_columns(columns)))
    return readings[0].keys


def flag_columns(columns: list[Column]) -> list[Column]:
    """Those that could be several labels a post: columns of flags or shares, or one of equally long lists of flags."""
    flags = [
        c for c in columns if len(c.labels) > 1 and not c.is_called(f"{_METADATA}|{_RATER}|{VOTES}") and _is_flag(c)
    ]
    plain = [c for c in flags if not c.in_lists]
    if len(plain) > 1 and not _are_one_hot(plain):
        return plain
    return [c for c in flags if c.in_lists and c.values.index.value_counts().nunique() == 1][:1]


def _is_flag(column: Column) -> bool:
    if set(map(flag_key, column.labels)) <= {"0", "1"}:
        return True
    return not column.is_prose and column.numbers is not None and bool(column.numbers.between(0, 1).all())


def _options(readings: list[Reading], flags: list[Column]) -> list[tuple[dict[str, Any], Column]]:
    """The readings that can work and, where the likeliest are alike, those that take them together."""
    options = [(r.keys, r.column) for r in readings if "label" not in r.keys or r.column.values.index.is_unique]
    first = readings[0].column
    alike = [
        r.column.name
        for r in readings
        if "label" in r.keys and r.rank == readings[0].rank and r.column.labels == first.labels
    ]
    together = ["raters", "any_of", "votes"] if first.labels == {"0", "1"} else ["raters"]
    several = [({"labels": [c.name for c in flags]}, flags[0])] if flags else []
    return options[:FEW] + several + [({key: alike}, first) for key in together if len(alike) > 1]


def guess_beside(columns: dict[str, Column], keys: dict[str, Any]) -> dict[str, Any]:
    """What goes with the votes: their annotators, the marks of cancelled ones, and the published label."""
    per_vote = [keys["label"]] if keys.get("annotator") and isinstance(keys.get("label"), str) else []
    names = as_list(keys.get("raters") or keys.get("votes") or per_vote)
    voted = [columns[name] for name in names if name in columns]
    others = [c for c in columns.values() if c.name not in names]
    found: dict[str, Any] = {}
    if "raters" in keys and len(voted) == 1:
        marks = [c for c in others if c.is_called("was cancelled") and _shares_list(c, voted[0])]
        found["annotator"] = next((c.name for c in _voters(voted[0], others)), None)
        found["skip"] = {c.name: True for c in marks} or None
    classes = set(map(label_key, names)) if "votes" in keys else {label for c in voted for label in c.labels}
    golds = [c for c in others if not c.in_lists and c.labels and c.labels <= classes]
    golds = [c for c in golds if c.is_called(_GOLD)] or [
        c for c in golds if c.is_called(_PLAIN) and "label" not in keys
    ]
    return found | ({"gold": golds[0].name} if len(golds) == 1 else {})


def _shares_list(one: Column, other: Column) -> bool:
    return one.name.partition(".")[0] == other.name.partition(".")[0]


def _voters(votes: Column, columns: list[Column]) -> list[Column]:
    """The lists of names that are in step with a list of votes."""
    return [
        c
        for c in columns
        if c.in_lists and c is not votes
        if c.is_called(rf"(\w+ )?({ANNOTATOR})") or (_shares_list(c, votes) and c.is_called(_MAYBE_VOTER))
        if _shares_list(c, votes) or c.values.index.equals(votes.values.index)
    ]


def _answers(columns: dict[str, Column]) -> dict[str, Any]:
    """Prodigy's `answer` accepts or rejects a choice that was made, or a label that was put."""
    if "answer" not in columns or not columns["answer"].labels <= {"accept", "reject", "ignore"}:
        return {}
    for name in ("accept", "label"):
        if name in columns and len(columns[name].labels) > 1:
            return {"label": name, "skip": {"answer": ["reject", "ignore"]}}
    return {"label": "answer", "skip": {"answer": "ignore"}}


def _raters(columns: list[Column]) -> Iterator[Reading]:
    each = [c for c in columns if c.is_called(_RATER) and len(c.labels) <= FEW]
    if len(each) > 1 and not _are_one_hot(each):
        yield Reading(Rank.RATERS, {"raters": [c.name for c in each]}, each[0])
    for c in (
        c for c in columns if c.in_lists and 1 < len(c.labels) <= FEW and not c.is_called(f"{ANNOTATOR}|{_METADATA}")
    ):
        under_votes = re.fullmatch(VOTES, words_of(c.name.partition(".")[0]))
        # Votes repeat a label, which a post's several labels never do.
        repeats = c.values.reset_index().duplicated().any()
        if c.is_called(VOTES) or (
            c.is_called(_LIKELY + "|choices") and (under_votes or repeats or _voters(c, columns))
        ):
            yield Reading(
                Rank.LIKELY if c.name.count(".") and not under_votes and c.is_called(VOTES) else Rank.RATERS,
                {"raters": [c.name]},
                c,
            )
        elif under_votes or repeats:
            yield Reading(Rank.POSSIBLE if under_votes else Rank.UNLIKELY, {"raters": [c.name]}, c)


def _are_one_hot(columns: list[Column]) -> bool:
    if not all(c.labels <= {"0", "1"} and c.filled > 0.95 for c in columns):
        return False
    return bool((pd.concat([c.numbers for c in columns], axis=1).sum(axis=1) == 1).mean() > 0.95)


def _counts(columns: list[Column], singles: list[Reading]) -> Iterator[Reading]:
    """Neighbouring columns of counts that add up to one, to another constant, or to another column."""
    whole = [
        c
        for c in columns
        if not c.in_lists and c.filled > 0.5 and all(map(str.isdecimal, c.labels)) and len(c.labels) <= 100
    ]
    whole = [c for c in whole if c.numbers is not None][:100]
    if len(whole) < 2:
        return
    counts = pd.concat([c.numbers for c in whole], axis=1).fillna(0)
    counts = counts.iloc[:: len(counts) // 5000 + 1]
    values, start = counts.to_numpy(), 0
    while start < len(whole):
        ends = [end for end in range(start + 2, min(start + FEW, len(whole)) + 1) if _adds_up(values, start, end)]
        group = whole[start : ends[-1]] if ends else []
        if group and not any(c.is_called(r"(annotator|worker|rater) [a-z]{2}.*") for c in group):
            winners = pd.Series(values[:, start : ends[-1]].argmax(axis=1), counts.index)
            named = [each.column for each in singles if each.rank == Rank.PLAIN and each.column not in group]
            if _are_one_hot(group):
                rank = Rank.LIKELY
            else:  # Likes and shares add up too, but do not foretell the label.
                rank = Rank.COUNTS if all(_foretells(winners, c) for c in named) else Rank.PLAIN
            yield Reading(rank, {"votes": [c.name for c in group]}, group[0])
        start = ends[-1] if ends else start + 1


def _adds_up(values: np.ndarray, start: int, end: int) -> bool:
    group, total = values[:, start:end], values[:, start:end].sum(axis=1)
    if (group.min(axis=0) == group.max(axis=0)).any() and group.max() > 1:
        return False
    others = np.delete(values, slice(start, end), axis=1)
    if total.min() > 1:
        return bool(total.min() == total.max() or (others == total[:, None]).all(axis=0).any())
    return bool(total.max() == 1 and total.mean() > 0.95 and group[:, 0].any())


def _foretells(winners: pd.Series, label: Column) -> bool:
    table = pd.crosstab(winners, label.values.groupby(level=0).first())
    return bool(table.max(axis=0).sum() > 0.9 * table.to_numpy().sum())


def _holds_sets(column: Column) -> bool:
    """Whether it has lists of several names, none of which repeats a name as votes do."""
    return not column.values.index.is_unique and not column.values.reset_index().duplicated().any()


def _singles(columns: list[Column], per_vote: bool) -> Iterator[Reading]:
    """Each column that could be a label or a share. One that is mostly blank yields to those that are not."""
    readings = []
    for c in (c for c in columns if len(c.labels) > 1 and not c.is_prose):
        rank = Rank.PLAIN if c.is_called(_PLAIN) else Rank.LIKELY if c.is_called(_LIKELY) else Rank.POSSIBLE
        is_metadata = c.is_called(_METADATA) and not c.is_called(_RATER)
        if is_metadata or (c.in_lists and (rank == Rank.POSSIBLE or "." in c.name)):
            rank = Rank.UNLIKELY
        shares = c.numbers[c.numbers.between(0, 1)] if c.numbers is not None and not c.in_lists else pd.Series([0])
        is_share = len(shares) > 0.95 * len(c.values) and (shares % 1).any()
        if is_share and not (per_vote and len(c.labels) <= 5):
            readings.append(Reading(Rank.LIKELY if c.is_called("target") else rank, {"share": c.name}, c))
        elif len(c.labels) <= min(MAX_CLASSES, c.rows / 2):
            is_unlikely = rank == Rank.POSSIBLE and len(c.labels) > FEW
            keys: dict[str, Any] = {"labels": [c.name]} if _holds_sets(c) else {"label": c.name}
            readings.append(Reading(Rank.UNLIKELY if is_unlikely else rank, keys, c))
    fullest = max((each.column.filled for each in readings if each.rank < Rank.UNLIKELY), default=0)
    for each in readings:
        demoted = Rank.POSSIBLE if each.rank < Rank.POSSIBLE else Rank.UNLIKELY
        yield each._replace(rank=demoted) if each.column.filled < fullest / 2 else each
