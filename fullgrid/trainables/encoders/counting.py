"""Reading a tokenizer's files with the `tokenizers` library alone, which is quick enough for planning."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fullgrid.text import SEPARATOR

TOKENIZER_FILES = ("tokenizer.json", "tokenizer_config.json", "vocab.txt")
_WORD_PIECE_MODELS = ("bert", "distilbert", "electra", "mobilebert")
_TEXTS_AT_ONCE = 2000


def _options(paths: dict[str, Path]) -> dict[str, Any]:
    return json.loads(paths["tokenizer_config.json"].read_bytes()) if "tokenizer_config.json" in paths else {}


def plain_tokenizer(paths: dict[str, Path], model_type: str | None = None) -> Any:
    """From those of `TOKENIZER_FILES` that a model has. None if they are not enough."""
    from tokenizers import BertWordPieceTokenizer, Tokenizer

    try:
        options = _options(paths)
        is_bert = options.get("tokenizer_class", "BertTokenizer").removesuffix("Fast").endswith("BertTokenizer")
        if "tokenizer.json" in paths:
            tokenizer = Tokenizer.from_file(str(paths["tokenizer.json"]))
        elif "vocab.txt" in paths and model_type in _WORD_PIECE_MODELS and is_bert:
            pieces = BertWordPieceTokenizer(str(paths["vocab.txt"]), lowercase=options.get("do_lower_case", True))
            tokenizer = Tokenizer.from_str(pieces.to_str())
        else:
            return None
    except Exception:  # The library raises nothing more particular for a file that it cannot read.
        return None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    return tokenizer


def padding_id(paths: dict[str, Path]) -> int | None:
    tokenizer = plain_tokenizer(paths)
    token = None if tokenizer is None else _options(paths).get("pad_token")
    return tokenizer.token_to_id(token["content"] if isinstance(token, dict) else token) if token else None


def token_counts(tokenizer: Any, texts: Sequence[str]) -> np.ndarray:
    counts = np.zeros(len(texts), np.int64)
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        part = slice(start, start + _TEXTS_AT_ONCE)
        inputs = [tuple(text.rsplit(SEPARATOR, 1)) if SEPARATOR in text else text for text in texts[part]]
        counts[part] = list(map(len, tokenizer.encode_batch_fast(inputs)))
    return counts
