"""A corpus described in tables, before any training."""

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer

from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.describe.agreement import agreement
from fullgrid.datasets.describe.annotators import annotator_report
from fullgrid.datasets.describe.lexical import hdd, maas, mtld, unique_top
from fullgrid.datasets.variants import lack_of, targets_of
from fullgrid.records import Step
from fullgrid.report import Marks, Report
from fullgrid.text import words as words_of

TOP = 15
_NOISE = ENGLISH_STOP_WORDS | {"rt", "don't", "i'm", "it's", "can't", "ain't", "that's", "you're"}


def _frame(rows: object, caption: str, scores: Sequence[str] = ()) -> pd.DataFrame:
    return Report(pd.DataFrame(rows), caption, Marks(tuple(scores))).frame()


def vote_tables(posts: Corpus, variants: dict[str, Step]) -> dict[str, pd.DataFrame]:
    """Variants and agreement. Whatever needs several votes per post is left out if the corpus has none."""
    scheme, rows = posts.scheme, []
    for name, step in variants.items():
        if not lack_of(step.name, posts):
            targets = targets_of(step.name, step.options, posts)
            sizes = scheme.blocks(targets.sum(axis=0, dtype=np.float64))
            shares = scheme.of_classes(np.concatenate([own / (own.sum() or np.nan) for own in sizes]))
            row = {"dataset": name, "posts": int(targets.any(axis=1).sum())}
            for c, size, share in zip(posts.classes, scheme.of_classes(np.concatenate(sizes)), shares, strict=True):
                row |= {f"n_{c}": round(size), f"share_{c}": share}
            rows.append(row)
    caption = "Posts and shares (%) of each class in each variant of the whole corpus, before the split."
    tables = {"variants": _frame(rows, caption, [f"share_{c}" for c in posts.classes])}
    # Of several labels, each has rows of its own.
    questions = [({"label": own.classes[1]} if posts.multi_label else {}, own) for _, own in posts.questions()]
    agreed = [
        about | {"posts": len(own.ids), "votes": int(own.votes.sum())} | found._asdict()
        for about, own in questions
        if (found := agreement(own.votes))
    ]
    if agreed:
        caption = "Over posts with two votes or more. PABAK takes classes as equally likely by chance."
        cast = np.max([own.sum(axis=1) for own in scheme.blocks(posts.votes)], axis=0)
        per_post = dict(zip(("votes", "posts"), np.unique(cast, return_counts=True), strict=True))
        tables |= {"agreement": _frame(agreed, caption)}
        tables |= {"votes_per_post": _frame(per_post, "Posts by their number of votes.")}
    if posts.annotators:
        each = [annotator_report(replace(own, classes=["0", "1"]) if about else own) for about, own in questions]
        table = pd.concat([x.table.assign(**about) for x, (about, _) in zip(each, questions, strict=True)])
        table = table[[*questions[0][0], *each[0].table]].reset_index(drop=True)
        tables["annotators"] = Report(table, each[0].caption, each[0].marks).frame()
    return tables


def word_tables(posts: Corpus) -> tuple[dict[str, pd.DataFrame], dict[str, list[int]], dict[str, dict[str, float]]]:
    """Tables of lengths, words and diversity; each class's post lengths; and its words' weights for a cloud."""
    has, split = posts.scheme.of_classes(posts.scheme.one_hot(posts.labels)), [words_of(text) for text in posts.texts]
    members = {name: np.flatnonzero(own) for name, own in zip(posts.classes, has.T, strict=True) if own.any()}
    lengths = {name: [len(split[row]) for row in rows] for name, rows in members.items()}
    words = [Counter(itertools.chain.from_iterable(split[row] for row in rows)) for rows in members.values()]
    pairs = [
        Counter(" ".join(pair) for row in rows for pair in itertools.pairwise(split[row])) for rows in members.values()
    ]
    private = _whole_posts(split, [*words, *pairs])
    for counts in (*words, *pairs):
        for term in private & counts.keys():
            del counts[term]
    weights = _tfidf(split, members, _NOISE | private)

    def lists(columns: Sequence[Sequence[str]], caption: str) -> pd.DataFrame:
        return _frame(
            {name: pd.Series(top[:TOP], dtype=object) for name, top in zip(members, columns, strict=True)}, caption
        )

    def commonest(counts: list[Counter[str]]) -> list[list[str]]:
        return [[f"{term} ({n:,})" for term, n in each.most_common(TOP)] for each in counts]

    spread = [
        {
            "class": name,
            "posts": len(n),
            "mean": np.mean(n),
            "median": np.median(n),
            "p95": np.percentile(n, 95),
            "max": max(n),
        }
        for name, n in lengths.items()
    ]
    unique = "The commonest {} of each class, once those that top two classes' lists are struck out."
    tables = {
        "lengths": _frame(spread, "Words per post, without links and mentions."),
        "words": lists(commonest(words), "The commonest words of each class."),
        "bigrams": lists(commonest(pairs), "The commonest bigrams of each class."),
        "unique_words": lists(unique_top(words, TOP), unique.format("words")),
        "unique_bigrams": lists(unique_top(pairs, TOP), unique.format("bigrams")),
        "tfidf_words": lists(
            [list(each) for each in weights.values()], "By mean TF-IDF in each class, without English stop words."
        ),
        "diversity": _diversity(split, members),
    }
    return tables, lengths, weights


def _whole_posts(split: list[list[str]], counts: list[Counter[str]]) -> set[str]:
    """The words and bigrams that are only ever a whole post. To list one would be to quote it."""
    alone = Counter(" ".join(words) for words in split if len(words) in (1, 2))
    return {term for term, n in alone.items() if n == sum(each[term] for each in counts)}


def _tfidf(
    split: list[list[str]], members: dict[str, np.ndarray], left_out: frozenset[str]
) -> dict[str, dict[str, float]]:
    content = [[word for word in words if word not in left_out and not word.isdigit()] for words in split]
    if not any(content):
        return {name: {} for name in members}
    vectorizer = TfidfVectorizer(analyzer=list)
    matrix, terms = vectorizer.fit_transform(content), vectorizer.get_feature_names_out()
    means = {name: np.asarray(matrix[rows].mean(axis=0)).ravel() for name, rows in members.items()}
    return {
        name: {terms[i]: mean[i] for i in np.argsort(-mean, kind="stable")[:100] if mean[i]}
        for name, mean in means.items()
    }


def _diversity(split: list[list[str]], members: dict[str, np.ndarray]) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    runs = {name: [word for row in rng.permutation(rows) for word in split[row]] for name, rows in members.items()}
    size = min(map(len, runs.values()))
    rows = [
        {"class": name, "words": size, "mtld": mtld(run[:size]), "hdd": hdd(run[:size]), "maas": maas(run[:size])}
        for name, run in runs.items()
    ]
    return _frame(
        rows,
        "Lexical diversity of equally many words of each class, from posts in random order. Higher is more "
        "diverse, but for Maas lower.",
    )
