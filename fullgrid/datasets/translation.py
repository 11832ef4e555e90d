"""The `backtranslation` augmentation: a round trip through another language, sentence by sentence."""

import functools
import re
import textwrap
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from fullgrid.datasets.augmentation import usable

MAX_SENTENCE_LENGTH = 400
_SENTENCES_AT_ONCE = 32
# Translation models drop the later sentences of a text, and garble links and names: these never reach them.
_BREAK = re.compile(r"((?:https?://|www\.)\S+|^(?:@\w+:?\s*)+|(?:#\w+\s*){2,}|#\w+$)|(?<=[.!?])\s+|\n+")


def _pieces(text: str) -> list[tuple[str, bool]]:
    """A text's pieces in order, each with whether it is to be translated."""
    pieces = []
    for place, piece in enumerate(_BREAK.split(text)):
        if piece and (place % 2 or not any(c.isalpha() for c in piece)):
            pieces.append((piece.strip(), False))
        elif piece:
            pieces += [(part.strip(), True) for part in textwrap.wrap(piece, MAX_SENTENCE_LENGTH)]
    return pieces


def round_trip(texts: list[str], legs: list[tuple[str, str]]) -> list[str]:
    """Pass texts through each (model folder, prompt prefix).

    A sentence that a model loses stays as it was. A text that loses all its sentences comes back empty.
    """
    split = [_pieces(text) for text in texts]
    current = {piece: piece for pieces in split for piece, translate in pieces if translate}
    for folder, prefix in legs:
        translated = _translate(set(current.values()), folder, prefix)
        current = {first: translated[now] for first, now in current.items() if usable(translated[now], now)}
    return [
        " ".join(current.get(piece, piece) if translate else piece for piece, translate in pieces if piece)
        if any(translate and piece in current for piece, translate in pieces)
        else ""
        for pieces in split
    ]


@functools.lru_cache(maxsize=2)
def _load(folder: str) -> tuple[Any, Any]:
    model = AutoModelForSeq2SeqLM.from_pretrained(folder, trust_remote_code=False, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu")


@torch.inference_mode()
def _translate(sentences: set[str], folder: str, prefix: str) -> dict[str, str]:
    tokenizer, model = _load(folder)
    ordered = sorted(sentences, key=lambda sentence: (len(sentence), sentence))
    translated: list[str] = []
    for start in range(0, len(ordered), _SENTENCES_AT_ONCE):
        prompts = [prefix + sentence for sentence in ordered[start : start + _SENTENCES_AT_ONCE]]
        inputs = tokenizer(prompts, padding=True, truncation=True, max_length=250, return_tensors="pt").to(model.device)
        budgets = inputs["attention_mask"].sum(dim=1) * 2 + 4
        output = model.generate(**inputs, num_beams=1, do_sample=False, max_length=int(budgets.max()) + 1)
        # Each sentence has its own budget, so that its result does not depend on the others in the batch.
        ran_away = (output != tokenizer.pad_token_id).sum(dim=1) >= budgets
        decoded = tokenizer.batch_decode(output, skip_special_tokens=True)
        translated += ["" if lost else text.strip() for text, lost in zip(decoded, ran_away.tolist(), strict=True)]
    return dict(zip(ordered, translated, strict=True))
