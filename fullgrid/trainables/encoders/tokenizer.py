"""An encoder's tokenizer: posts stay text, there is always a padding token, and pairs are laid out its own way."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np

from fullgrid.errors import InputError
from fullgrid.hardware.pretrained import load_tokenizer, quietly
from fullgrid.text import SEPARATOR
from fullgrid.trainables.neural import Tokenise
from fullgrid.trainables.tokens import Remembered

_CONTROLS = ("bos", "eos", "sep", "cls", "pad", "mask")


def open_tokenizer(folder: str) -> tuple[Any, Tokenise]:
    """A post that spells out a special token, such as "</s>", stays text."""
    tokenizer = load_tokenizer(folder, split_special_tokens=True)
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(f"the model in {folder} has no tokenizer with a vocabulary")
    if tokenizer.pad_token_id is None:  # Padding is masked, so any token will do.
        tokenizer.pad_token = tokenizer.eos_token or tokenizer.unk_token or tokenizer.convert_ids_to_tokens(0)
    # A Unigram vocabulary, as XLM-R's, also holds the special tokens as ordinary pieces. These become their letters.
    controls = {getattr(tokenizer, f"{kind}_token_id") for kind in _CONTROLS} - {None, tokenizer.unk_token_id}
    letters = {
        control: [
            i for i in tokenizer.convert_tokens_to_ids([*tokenizer.convert_ids_to_tokens(control)]) if i is not None
        ]
        for control in controls
    }

    @quietly()
    def tokenise(texts: list[str]) -> list[np.ndarray]:
        encoded = tokenizer(texts, add_special_tokens=False, return_attention_mask=False, return_token_type_ids=False)
        return [
            np.array(ids if controls.isdisjoint(ids) else [j for i in ids for j in letters.get(i, [i])], np.int32)
            for ids in encoded["input_ids"]
        ]

    return tokenizer, tokenise


def warm_tokenizer(folder: str) -> tuple[Any, Tokenise]:
    tokenizer, tokenise = open_tokenizer(folder)
    return tokenizer, Remembered(tokenise)


class PairLayout(NamedTuple):
    """The special tokens of a pair, each as tokens × (id, token type), and the token types of its two texts."""

    opening: np.ndarray
    middle: np.ndarray
    closing: np.ndarray
    types: tuple[int, int]

    def around(self, context: np.ndarray, last: np.ndarray) -> np.ndarray:
        first, second = (
            np.column_stack([ids, np.full(len(ids), kind)])
            for ids, kind in zip((context, last), self.types, strict=True)
        )
        return np.concatenate([self.opening, first, self.middle, second, self.closing])


def pair_layout(tokenizer: Any, typed: bool) -> PairLayout:
    """Read off the tokenizer's own answer for a pair. Unless `typed`, every token has type 0."""
    encoded, inner = tokenizer("a", "a"), tokenizer("a", add_special_tokens=False)["input_ids"]
    ids = encoded["input_ids"]
    types = encoded["token_type_ids"] if typed and "token_type_ids" in encoded else [0] * len(ids)
    first = ids.index(inner[0])
    second = ids.index(inner[0], first + len(inner))
    both = np.column_stack([ids, types])
    middle, closing = both[first + len(inner) : second], both[second + len(inner) :]
    return PairLayout(both[:first], middle, closing, (types[first], types[second]))


@quietly()
def units(tokenizer: Any, text: str) -> list[tuple[int, int]]:
    """The spans of the tokenizer's words, in order and apart, without white space."""
    spans, offset = [], 0
    for part in text.split(SEPARATOR):
        # Tokenizers that are written in Python do not say where their tokens came from.
        for start, end in _words(tokenizer, part) if tokenizer.is_fast else [(0, len(part))]:
            spans += [
                (offset + start + m.start(), offset + start + m.end()) for m in re.finditer(r"\S+", part[start:end])
            ]
        offset += len(part) + len(SEPARATOR)
    return spans


def _words(tokenizer: Any, text: str) -> list[tuple[int, int]]:
    """SentencePiece ends a word only at a space, so a token that has a wide character (emoji, Chinese) also does."""
    encoding = tokenizer(text, add_special_tokens=False).encodings[0]
    spans: list[tuple[int, int]] = []
    previous = None
    for word, (start, end) in zip(encoding.word_ids, encoding.offsets, strict=True):
        while end < len(text) and unicodedata.category(text[end]) == "Mn":  # An uncased model strips these marks.
            end += 1
        wide = any(unicodedata.east_asian_width(c) == "W" for c in text[max(0, start - 1) : start + 1])
        if spans and (start < spans[-1][1] or (word == previous and not wide)):
            spans[-1] = spans[-1][0], max(end, spans[-1][1])
        else:
            spans.append((start, end))
        previous = word
    return spans
