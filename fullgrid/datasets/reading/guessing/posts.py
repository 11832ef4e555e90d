"""Guessing which columns hold a post's text, id, annotator, part and group."""

from typing import Any

import pandas as pd

from fullgrid.datasets.reading.fields import WORD_LISTS
from fullgrid.datasets.reading.guessing.columns import FEW, Column, question
from fullgrid.datasets.reading.parts import PART_NAMES

TEXT = r"(.* )?(text|tweet|post|comment|sentence|content|body|message|review|utterance|reply|response|tokens)|test case"
ANNOTATOR = r"(annotator|rater|worker|coder|judge|labell?er|completed by)s?( ids?| name| email)?"
_MAYBE_ANNOTATOR = r"user( ?name| id)?|who|session id|file"
_CONTEXT = r"(.* )?(context|parent|prev|previous|premise|prompt|question)( .*)?"
_ID = r"(.* |post|tweet|comment)?id|input hash"
_NOT_A_POST = r"(user|author|annotation|annotator|rater|worker|coder|judge|session|assignment|view) ?id"
_GROUP = r"(thread|conversation|conv) ?(id)?"


def guess_text(columns: list[Column]) -> str:
    usable = [c for c in columns if c.filled > 0.5 and (not c.in_lists or WORD_LISTS.fullmatch(c.name))]
    prose = [c for c in usable if c.is_prose or (c.in_lists and c.numbers is None)]
    varied = [c for c in usable if c.numbers is None and len(c.labels) > min(FEW, c.rows / 10)]
    named = [c for c in prose or varied if c.is_called(TEXT)]
    found = [c for c in named if c.is_called("text")] or named or prose or varied
    options: list[tuple[dict[str, Any], Column]] = [({"text": c.name}, c) for c in found or columns]
    contexts = [c for c in columns if c.is_prose and c.is_called(_CONTEXT) and c is not options[0][1]]
    if len(found) == 1 and not contexts:
        return found[0].name
    if len(found) == 1 or 1 < len(found) <= 4:
        several = [*contexts, *found] if len(found) == 1 else found
        options.append(({"text": [c.name for c in several]}, several[0]))
    raise question("Which column holds the posts? Several make one post, a context first.", options)


def posts_of(texts: list[Column]) -> pd.Series:
    """A number for each distinct text, by row."""
    whole = [c.values.groupby(level=0).agg(" ".join) if c.in_lists else c.values for c in texts]
    table = pd.concat(whole, axis=1, keys=range(len(whole))).fillna("")
    return table.groupby(list(table), sort=False).ngroup()


def guess_rows(columns: list[Column], posts: pd.Series, text: list[str], given: dict[str, Any]) -> dict[str, Any]:
    """The keys that say which rows are one post, who voted in them, and where they belong."""
    plain = [c for c in columns if not c.in_lists]
    repeated = len(posts) >= 1.5 * posts.nunique()
    voters = [c for c in plain if c.is_called(ANNOTATOR)]
    voters = voters or [c for c in plain if repeated and c.is_called(_MAYBE_ANNOTATOR) and _varies(c, posts)]
    # Where texts repeat, a column that is new in each row numbers votes, not posts.
    ids = [
        c for c in plain if _is_id(c, posts) and not (repeated and len(c.labels) > (len(posts) + posts.nunique()) / 2)
    ]
    found = {
        "id": sorted(ids, key=lambda c: (c.values.nunique(), not c.is_called("id")))[:1],
        "annotator": voters[:1] if not voters or voters[0].is_called(ANNOTATOR) else voters,
        "part": [
            c for c in plain if len(parts := set(map(PART_NAMES.get, c.labels)) - {None}) > 1 and "train" in parts
        ],
        "group": [c for c in plain if c.is_called(_GROUP) and len(c.labels) > FEW][:1],
    }
    keys: dict[str, Any] = {}
    for key, options in found.items():
        if len(options) > 1 and key not in given:
            raise question(f"Which column names the {key}?", [({key: c.name}, c) for c in options])
        keys |= {key: options[0].name} if options and key not in given else {}
    if repeated and len(text) == 1 and not {"id", "annotator"} & {*keys, *given}:
        keys["id"] = text[0]
    return keys


def _varies(column: Column, posts: pd.Series) -> bool:
    """Whether a post's rows mostly differ in it, as they do in who voted and not in who wrote the post."""
    return column.values.groupby(posts).nunique().mean() > 1.3 and not column.is_prose


def _is_id(column: Column, posts: pd.Series) -> bool:
    if not column.is_called(_ID) or column.is_called(_NOT_A_POST) or column.is_called(_GROUP):
        return False
    return posts.index.isin(column.values.index).all() and posts.groupby(column.values).nunique().max() == 1
