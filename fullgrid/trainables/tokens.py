"""A memory of tokenised texts that lets a worker tokenise each only once."""

from collections.abc import Callable
from typing import Generic, TypeVar

_MOST_REMEMBERED = 2_000_000

Tokens = TypeVar("Tokens")


class Remembered(Generic[Tokens]):
    """`tokenise`, called only for texts that it has not seen."""

    def __init__(self, tokenise: Callable[[list[str]], list[Tokens]]) -> None:
        self._tokenise = tokenise
        self._seen: dict[str, Tokens] = {}

    def __call__(self, texts: list[str]) -> list[Tokens]:
        if len(self._seen) > _MOST_REMEMBERED:
            self._seen.clear()
        if new := list(dict.fromkeys(text for text in texts if text not in self._seen)):
            self._seen.update(zip(new, self._tokenise(new), strict=True))
        return [self._seen[text] for text in texts]
