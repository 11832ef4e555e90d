"""Words, and a memory of tokenised texts that lets a worker tokenise each only once."""

import html
import re
from collections.abc import Callable
from typing import Generic, TypeVar

_LINK, _MENTION = re.compile(r"(?:https?://|www\.)\S+"), re.compile(r"@\w+")
_TOKEN = re.compile(r"\w+(?:'\w+)*|[^\w\s]")
_MOST_REMEMBERED = 2_000_000

Tokens = TypeVar("Tokens")


def words(text: str) -> list[str]:
    """Lower-case words and single symbols. Every link becomes one word, and so does every mention."""
    text = html.unescape(text).lower().replace("’", "'")
    return _TOKEN.findall(_MENTION.sub(" _user_ ", _LINK.sub(" _link_ ", text)))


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
