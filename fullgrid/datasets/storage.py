"""A corpus and its split in a results folder, and the digests that name them."""

import hashlib
import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fullgrid.datasets.corpus import Ballots, Corpus
from fullgrid.errors import InputError
from fullgrid.records import Manifest, digest
from fullgrid.scoring.split import Split
from fullgrid.store import Folder
from fullgrid.store.posts import Truth, ballots_file, mentions_file, posts_file, read_posts
from fullgrid.terms import Terms


def _hashed(*arrays: np.ndarray) -> str:
    return hashlib.sha256(
        b"".join(x.astype("<f8" if x.dtype.kind == "f" else "<i8").tobytes() for x in arrays)
    ).hexdigest()


def corpus_key(corpus: Corpus, split: Split) -> str:
    """A digest of all in the corpus and the split that changes a run's result."""
    numbers = _hashed(corpus.votes, corpus.labels, split.stopping, *([split.folds] if split.n_folds else []))
    return digest(corpus.classes, *(column.tolist() for column in (corpus.ids, corpus.texts, split.parts)), numbers)


def annotators_key(corpus: Corpus) -> str:
    """A digest of who cast which vote."""
    return digest(corpus.annotators, _hashed(*vars(corpus.ballots).values()))


def posts_key(key: str, corpus: Corpus, tests: dict[str, str]) -> str:
    """A digest of all that is stored, given the `corpus_key` and the further tests' keys."""
    return digest(key, annotators_key(corpus), corpus.groups.tolist(), _hashed(corpus.gold), list(tests.items()))


def truth_of(corpus: Corpus, split: Split) -> Truth:
    return Truth(corpus.classes, corpus.labels, corpus.votes, split, multi_label=corpus.multi_label)


def write_posts(folder: Folder, manifest: Manifest, corpus: Corpus, split: Split) -> None:
    """Files that are there already, and whole, are left alone."""
    if folder.read_table(ballots_file(manifest)) is None:
        ballots = corpus.ballots
        columns = {
            "post": ballots.post,
            "annotator": pa.array([None, *corpus.annotators], pa.string()).take(ballots.annotator + 1),
            "label": pa.array(corpus.classes).take(ballots.label // corpus.scheme.width),
            "count": ballots.count,
            **({"present": ballots.label % 2 == 1} if corpus.multi_label else {}),
        }
        folder.write_table(ballots_file(manifest), pa.table(columns))
    if manifest.terms and folder.read_table(mentions_file(manifest)) is None:
        named = Terms(manifest.terms).named(corpus.texts.tolist())
        folder.write_table(mentions_file(manifest), pa.table(list(named.T), list(manifest.terms)))
    if folder.read_table(posts_file(manifest)) is None:
        columns = {
            "part": pa.array(split.parts, pa.string()),
            "id": pa.array(corpus.ids, pa.string()),
            **corpus.scheme.columns("label", corpus.labels),
            "text": pa.array(corpus.texts, pa.large_string()),
            "group": pa.array(corpus.groups, pa.string()),
            "gold": corpus.gold >= 0,
            "fold": split.folds,
            "stopping": split.stopping,
            "unit": split.units,
            **{name: corpus.votes[:, c] for c, name in enumerate(corpus.scheme.vote_columns)},
        }
        metadata = {"classes": json.dumps(corpus.classes), "ties": json.dumps(corpus.ties.tolist())}
        folder.write_table(posts_file(manifest), pa.table(columns, metadata=metadata))


def stored_posts(folder: Folder, manifest: Manifest) -> tuple[Corpus, Split]:
    table, cast = read_posts(folder, manifest, text=True), folder.read_table(ballots_file(manifest))
    if cast is None and manifest.posts != manifest.corpus:  # Format 1 kept no annotators.
        raise InputError(
            f"{folder.path(ballots_file(manifest))} is missing or damaged; `fullgrid run SWEEP` rewrites it"
        )
    truth, ballots, annotators = Truth.of(table, manifest), None, []
    if cast is not None:
        named = cast["annotator"].combine_chunks().dictionary_encode()
        labels = pc.index_in(cast["label"], pa.array(manifest.classes))
        labels = pc.add(pc.multiply(labels, 2), cast["present"].cast(pa.int32())) if manifest.multi_label else labels
        columns = cast["post"], named.indices.fill_null(-1), labels, cast["count"]
        ballots, annotators = Ballots(*(column.to_numpy() for column in columns)), named.dictionary.to_pylist()
    ids, texts, groups, gold = (table[name].to_numpy() for name in ("id", "text", "group", "gold"))
    corpus = Corpus(
        manifest.classes, ids, texts, ballots or Ballots.anonymous(truth.votes), annotators, groups, truth.split.parts,
        np.where(gold, truth.labels if gold.any() else -1, -1), manifest.credit,
        np.array(json.loads(table.schema.metadata[b"ties"])), multi_label=manifest.multi_label,
    )  # fmt: skip
    return corpus, truth.split
