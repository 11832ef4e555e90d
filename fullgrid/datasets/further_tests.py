"""Further test sets: other corpora, put in the sweep's classes after its own posts."""

import numpy as np

from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.reading.labels import label_key
from fullgrid.datasets.splitting import units_of
from fullgrid.errors import InputError, about, counted, listed, unknown
from fullgrid.records import FurtherTest, digest
from fullgrid.scoring.labels import Scheme
from fullgrid.scoring.split import Split
from fullgrid.terminal import say
from fullgrid.text import twin_key


def class_place(name: object, classes: list[str]) -> int | None:
    """Which class a label means: the one spelt just so, or else the only one that is another spelling of it."""
    found = [c for c, each in enumerate(classes) if each == name]
    found = found or [c for c, each in enumerate(classes) if label_key(each) == label_key(name)]
    return found[0] if len(found) == 1 else None


def harmless_class(scheme: Scheme, name: object | None) -> int:
    """The class that is named, or else the largest. Of several labels, a harmless post has none."""
    if scheme.multi_label:
        if name is not None:
            raise InputError("`harmless` cannot go with several labels a post: the posts that have none are harmless")
        return 0
    if (place := scheme.largest if name is None else class_place(name, scheme.classes)) is None:
        raise unknown("harmless class", name, scheme.classes)
    return place


def in_classes_of(corpus: Corpus, scheme: Scheme, ties: np.ndarray, advice: str) -> Corpus:
    """`advice` shows how to rename the label `{old}` to `{new}`."""
    if corpus.multi_label != scheme.multi_label:
        raise InputError(
            "the model gives a post several labels, so name these under `labels`"
            if scheme.multi_label
            else "the model gives a post one class, so name its column under `label`, not `labels`"
        )
    classes = scheme.classes
    places = [class_place(name, classes) for name in corpus.classes]
    if strange := [name for name, place in zip(corpus.classes, places, strict=True) if place is None]:
        rename, drop = (advice.format(old=strange[0], new=new) for new in (classes[0], "null"))
        raise InputError(
            f"it has labels that the model lacks: {listed(strange)}. The classes are {listed(classes)}. "
            f"Say which is which, as in {rename}, or drop one with {drop}"
        )
    return corpus.in_classes(classes, np.array(places), ties)


def with_tests(corpus: Corpus, split: Split, tests: dict[str, Corpus]) -> tuple[Corpus, Split, dict[str, FurtherTest]]:
    """Training posts that repeat a set's are only counted: leaving them out would change every run."""
    training = [twin_key(text) for text in corpus.texts[split.training()]] if tests else []
    records = {}
    for name, test in tests.items():
        with about(f"tests.{name}"):
            test = in_classes_of(test, corpus.scheme, corpus.ties, "map: {{{old!r}: {new}}}")
        size, keys = len(test.ids), set(map(twin_key, test.texts))
        if repeats := sum(key in keys for key in training):
            say(f"{counted(repeats, 'training post')} with the text of a post in {name} will flatter its scores.")
        key = digest(test.ids.tolist(), test.texts.tolist(), test.labels.tolist(), test.votes.tolist())
        records[name] = FurtherTest(key=key, size=size, credit=test.credit, repeats=repeats)
        added = np.full(size, name, object), np.full(size, -1, np.int16), np.zeros(size, bool)
        pairs = zip(
            (split.parts, split.folds, split.stopping, split.units),
            (*added, units_of(test) + split.units.max() + 1),
            strict=True,
        )
        corpus, split = corpus.followed_by(test), Split(*map(np.concatenate, pairs))
    return corpus, split, records
