"""Writing a first sweep file for a corpus."""

import contextlib
import json
import os
import shlex
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fullgrid.api.row_files import write_rows
from fullgrid.data_block import Data, Table
from fullgrid.datasets.corpus import Corpus
from fullgrid.datasets.reading.guessing.block import guess_data
from fullgrid.datasets.reading.guessing.files import guess_join, sibling_parts
from fullgrid.datasets.reading.posts import read_corpus
from fullgrid.datasets.reading.tables import read_chunks
from fullgrid.errors import InputError, counted, listed
from fullgrid.files import writing
from fullgrid.search.planning.grid import Corpora, resolve
from fullgrid.sweep import Sweep
from fullgrid.terminal import log, printable, say
from fullgrid.validation import validated

_STARTER = """\
data:
{data}
  # Check the keys above. The file's columns: {columns}
grid:
  dataset: [{datasets}]
  model:  # also cnn, lstm, or an encoder to fine-tune, such as {{name: FacebookAI/roberta-base, train_layers: 2}}
    - linear
    - {{name: linear, features: [characters, sentence-transformers/all-MiniLM-L6-v2], label: frozen_minilm}}
  augmentation: [none]  # also tfidf, backtranslation, tfidf+backtranslation
  balancing: [none, weights]  # also oversample, weights+oversample
seeds: 10
metric: macro_f1
"""


def init(data: Any, to: str | Path = "sweep.yaml", encoding: str | None = None, **keys: Any) -> Path:
    """Write a starter sweep file. `keys` are those of its `data` block, and the rest are guessed.

    Where two readings are plausible, raises an InputError that lists them. A table in memory is saved beside the
    sweep file, as Parquet. No file is ever replaced.
    """
    to = Path(to)
    if os.path.lexists(to):
        raise InputError(f"{to} exists; choose another name with --to")
    source = validated(Table, {"path": data}).path
    block, columns, flags = guess_data(
        {"path": source, **_with_paths(keys)} | ({"encoding": encoding} if encoding else {})
    )
    block = _with_siblings(block)
    posts = read_corpus(validated(Data, block))
    datasets = _datasets(block, posts)
    saved = source if isinstance(source, Path) else to.with_suffix(".parquet")
    written = {key: _yaml(value, to.parent) for key, value in (block | {"path": saved}).items()}
    starter = _STARTER.format(
        data="\n".join(f"  {key}: {value}" for key, value in written.items()),
        columns=json.dumps(listed(columns))[1:-1],
        datasets=", ".join(datasets),
    )
    with writing(to) as partial:
        partial.write_text(starter, encoding="utf-8")
        if saved is not source:
            write_rows(read_chunks(Table(path=source)), saved)
    say("\n".join([f"Wrote {to}:", *(f"  {key}: {value}" for key, value in written.items()), _summary(posts)]))
    if flags:
        say(f"For several labels a post instead, run init with --labels {shlex.quote(','.join(flags))}")
    return to


def _with_paths(keys: dict[str, Any]) -> dict[str, Any]:
    """File names as paths, so that they can be written relative to the sweep file."""
    return keys | {
        key: Path(value) if isinstance(value, str) else _with_paths(value) if type(value) is dict else value
        for key, value in keys.items()
        if key in ("path", "join", "validation", "test")
    }


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """For a trial, whose notes the user would otherwise see twice."""
    before, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = before


def _with_siblings(block: dict[str, Any]) -> dict[str, Any]:
    """The block with the official parts that lie beside its file, where they can be read."""
    if not isinstance(block["path"], Path) or "part" in block:
        return block
    for part, path in sibling_parts(block["path"]):
        own = {"path": path} | guess_join(path, block.get("id"))
        # Published test files mark the posts that are not scored with -1.
        tries = [own if len(own) > 1 else path, own | {"map": {-1: None, **block.get("map", {})}}]
        if usable := next((each for each in tries if not _refusal({part: each} | block)), None):
            block = block | {part: block.get(part, usable)}
        else:
            say(f"Not using {path} as the {part} part. {_refusal({part: tries[0]} | block)}")
    return block


def _refusal(block: dict[str, Any]) -> InputError | None:
    try:
        with _quietly():
            read_corpus(validated(Data, block))
    except InputError as error:
        return error
    return None


def _datasets(block: dict[str, Any], posts: Corpus) -> list[str]:
    """The variants that suit the votes. Raises InputError if `plan` would refuse the corpus itself."""

    def plans(dataset: str) -> str:
        with _quietly():
            resolve(
                Sweep(data=block, grid={"dataset": dataset, "model": "linear"}),
                corpora=Corpora(posts, {}),
                to_train=False,
            )
        return dataset

    datasets = [plans("majority")]
    if any((own > 0).sum(axis=1).max() > 1 for own in posts.scheme.blocks(posts.votes)):
        for dataset in ["soft"] if (posts.votes % 1).any() else ["consensus", "consensus_extended"]:
            with contextlib.suppress(InputError):
                datasets.append(plans(dataset))
    return datasets


def _yaml(value: Any, folder: Path) -> str:
    """A value in YAML's flow style, with paths as a sweep file in `folder` means them."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_yaml(key, folder)}: {_yaml(each, folder)}" for key, each in value.items()) + "}"
    if isinstance(value, os.PathLike):
        value = os.fspath(value) if Path(value).is_absolute() else os.path.relpath(value, folder.resolve())
    try:
        return printable(json.dumps(value, ensure_ascii=False))
    except TypeError:
        raise InputError("a sweep file can name only files as parts or joins; save that table first") from None


def _summary(posts: Corpus) -> str:
    def shown(sizes: Counter[str]) -> str:
        return listed(f"{name} {count:,}" for name, count in (+sizes).most_common())

    scheme = posts.scheme
    sizes = Counter(
        dict(zip(posts.classes, scheme.of_classes(scheme.column_sizes(posts.labels)).tolist(), strict=True))
    )
    votes = round(max(own.sum() for own in scheme.blocks(posts.votes)))
    voters = f" by {counted(len(posts.annotators), 'annotator')}" if posts.annotators else ""
    parts = (
        shown(Counter(posts.parts))
        if len(set(posts.parts)) > 1
        else "no official ones, so posts are held out at random"
    )
    return (
        f"It reads {counted(len(posts.ids), 'post')} with {counted(votes, 'vote')}{voters}.\n"
        f"{'Labels' if posts.multi_label else 'Classes'}: {shown(sizes)}.\nParts: {parts}."
    )
