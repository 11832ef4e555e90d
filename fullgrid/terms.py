"""Where a text names a group of people: for the bias metrics, `evaluate --terms` and the remedies alike."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from fullgrid.text import patterns


class Mention(NamedTuple):
    start: int
    end: int
    group: str


class Terms:
    """A term matches whole words, in any letter case and spacing. An apostrophe ends a word: `women's` names women."""

    def __init__(self, groups: Mapping[str, Sequence[str]]) -> None:
        self.groups, self._terms = list(groups), groups
        self._by_first: dict[str, dict[tuple[tuple[str, ...], str], None]] = {}
        for group, terms in groups.items():
            for term in terms:
                if words := tuple(unit[0].casefold() for unit in _units(term)):
                    self._by_first.setdefault(words[0], {})[words, group] = None
        self._likely = re.compile("|".join(map(re.escape, self._by_first)))

    def mentions(self, text: str) -> list[Mention]:
        """In order of their start. They overlap where one term is part of another, or of several groups."""
        units = _units(text) if self._likely.search(text.casefold()) else []
        words = tuple(unit[0].casefold() for unit in units)
        return [
            Mention(units[place].start(), units[place + len(term) - 1].end(), group)
            for place, word in enumerate(words)
            for term, group in self._by_first.get(word, ())
            if words[place : place + len(term)] == term
        ]

    def taken_out(self, text: str) -> list[str]:
        """The text without each of its mentions in turn."""
        spans = dict.fromkeys(mention[:2] for mention in self.mentions(text))
        return [
            text[:start] + text[end:].removeprefix(" ") if text[end:] else text[:start].rstrip(" ")
            for start, end in spans
        ]

    def swapped(self, text: str, rng: np.random.Generator) -> str:
        """With one term of another group in place of each group's. Of mentions that overlap, the longest counts."""
        stand_ins: dict[str, str] = {}
        pieces, done = list[str](), 0
        for start, end, group in sorted(self.mentions(text), key=lambda mention: (mention.start, -mention.end)):
            if group not in stand_ins:
                others = [name for name in self.groups if name != group]
                stand_ins[group] = str(rng.choice(list(self._terms[others[rng.integers(len(others))]])))
            if start >= done:
                pieces, done = [*pieces, text[done:start], stand_ins[group]], end
        return "".join([*pieces, text[done:]])

    def named(self, texts: Sequence[str]) -> np.ndarray:
        """Texts × groups: whether the one names the other."""
        found, column = np.zeros((len(texts), len(self.groups)), bool), {name: g for g, name in enumerate(self.groups)}
        for row, text in enumerate(texts):
            for mention in self.mentions(text):
                found[row, column[mention.group]] = True
        return found


def _units(text: str) -> list[re.Match[str]]:
    text = text.replace("'", " ").replace("’", " ")
    return list(patterns(text).token.finditer(text))
