"""Cleaning steps. Each works on one text, and applies to training and held-out posts alike."""

import functools
import html
from collections.abc import Callable, Sequence

from fullgrid.errors import optional_module
from fullgrid.text import SEPARATOR, UNSPACED, Patterns, patterns


def tweet(text: str, found: Patterns) -> str:
    text = found.tag_or_retweet.sub(" ", found.link_or_mention.sub(" ", html.unescape(text)))
    stretches = found.stretch.findall(text.replace("_", " ").replace("’", "'"))
    # One or two letters of a script without spaces can be a whole sentence.
    return " ".join(x for x in stretches if len(x) >= 3 or (found.word != found.stretch and UNSPACED.match(x)))


@functools.lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word.lower()))


@functools.lru_cache(maxsize=100_000)
def _lemma(word: str) -> str:
    return str(optional_module("simplemma", extra="lemmas").lemmatize(word, lang="en"))


STEPS: dict[str, Callable[[str, Patterns], str]] = {
    "tweet": tweet,
    "stem": lambda text, found: found.stretch.sub(lambda word: _stem(word[0]), text),
    "lemma": lambda text, found: found.stretch.sub(lambda word: _lemma(word[0]), text),
}


def clean(texts: Sequence[str], steps: Sequence[str], plain: bool = False) -> list[str]:
    """Each column of a post is cleaned on its own. `plain` is as for `patterns`."""
    cleaned = list(texts)
    for step in map(STEPS.__getitem__, steps):
        cleaned = [
            SEPARATOR.join(step(column, patterns(html.unescape(column), plain)) for column in text.split(SEPARATOR))
            for text in cleaned
        ]
    return cleaned


def surviving(text: str, spans: Sequence[tuple[int, int]], steps: Sequence[str], plain: bool) -> list[tuple[int, int]]:
    """Those spans of a text of which cleaning leaves something."""
    if "tweet" in steps:
        found = patterns(text, plain)
        for dropped in (found.link_or_mention, found.tag_or_retweet):
            text = dropped.sub(lambda match: " " * len(match[0]), text)
    left = clean([text[start:end] for start, end in spans], steps, plain)
    return [span for span, piece in zip(spans, left, strict=True) if piece.strip()]
