"""Cleaning steps. Each works on one text, and applies to training and held-out posts alike."""

import functools
import html
import re
from collections.abc import Callable, Sequence

LINKS_AND_MENTIONS = re.compile(r"(?:https?://|www\.)\S+|@\w+", re.IGNORECASE)
WORD = re.compile(r"\w+(?:['’]\w+)*")
_TAGS_AND_RETWEETS = re.compile(r"#\w+|\bRT\b")


def tweet(text: str) -> str:
    text = _TAGS_AND_RETWEETS.sub(" ", LINKS_AND_MENTIONS.sub(" ", html.unescape(text)))
    return " ".join(word for word in WORD.findall(text.replace("_", " ").replace("’", "'")) if len(word) >= 3)


@functools.lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word.lower()))


@functools.lru_cache(maxsize=100_000)
def _lemma(word: str) -> str:
    import simplemma

    return simplemma.lemmatize(word, lang="en")


STEPS: dict[str, Callable[[str], str]] = {
    "tweet": tweet,
    "stem": lambda text: WORD.sub(lambda word: _stem(word[0]), text),
    "lemma": lambda text: WORD.sub(lambda word: _lemma(word[0]), text),
}


def clean(texts: Sequence[str], steps: Sequence[str]) -> list[str]:
    cleaned = list(texts)
    for step in steps:
        cleaned = [STEPS[step](text) for text in cleaned]
    return cleaned
