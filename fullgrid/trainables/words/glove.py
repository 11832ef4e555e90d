"""Word vectors in GloVe's text format."""

import functools
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from fullgrid.errors import InputError, short


def _entries(path: str) -> Iterator[tuple[int, str, str]]:
    """The line number, the word and the rest of each line."""
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(file, 1):
            parts = line.replace("\t", " ").strip(" \n").split(" ", 1)
            # word2vec and fastText put the table's size on the first line.
            if len(parts) == 2 and not (number == 1 and "".join(parts).isdigit()):
                yield number, parts[0], parts[1]


def vector_size(path: str) -> int:
    """The length of the file's first vector. Raises InputError if it is not a file of vectors."""
    for number, _, rest in _entries(path):
        return len(_vector(path, number, rest.split()))
    raise InputError(f"{path} holds no word vectors")


def _vector(path: str, number: int, values: list[str]) -> np.ndarray:
    try:
        return np.array(values, np.float32)
    except ValueError:
        raise InputError(
            f"{path}, line {number}: expected a word and its numbers, not {short(' '.join(values))!r}"
        ) from None


@functools.lru_cache(maxsize=16)
def read_vectors(path: str, wanted: frozenset[str]) -> dict[str, np.ndarray]:
    """The vectors of the `wanted` lower-case words. Of several spellings, the file's first (commonest) counts."""
    size = vector_size(path)
    vectors: dict[str, np.ndarray] = {}
    for number, word, rest in _entries(path):
        word = word.lower()
        if word in wanted and word not in vectors:
            values = rest.split()
            if len(values) < size:
                raise InputError(f"{path}, line {number}: {len(values)} numbers, where earlier lines have {size}")
            if len(values) == size:  # Longer lines are of words with spaces in them, which no post can yield.
                vectors[word] = _vector(path, number, values)
    if not vectors:
        raise InputError(f"{path} has a vector for none of the words in the training posts")
    return vectors
