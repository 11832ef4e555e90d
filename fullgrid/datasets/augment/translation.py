"""The `backtranslation` augmentation: a round trip through another language, sentence by sentence."""

import functools
import inspect
import re
import textwrap
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM

from fullgrid.datasets.augment.quality import usable
from fullgrid.hardware.devices import say_why_not
from fullgrid.hardware.pretrained import load_model, load_tokenizer, quietly
from fullgrid.hardware.torch_state import device, isolated
from fullgrid.text import LINK

MAX_SENTENCE_LENGTH = 400
_SENTENCES_AT_ONCE = 64
# Translation models drop the later sentences of a text, and garble links and names: these never reach them.
_BREAK = re.compile(rf"({LINK}|^(?:@\w+:?\s*)+|(?:#\w+\s*){{2,}}|#\w+$)|(?<=[.!?])\s+|\n+")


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
def _load(folder: str, where: torch.device) -> tuple[Any, Any]:
    say_why_not()
    return load_tokenizer(folder), load_model(AutoModelForSeq2SeqLM, folder)[0].to(where)


@isolated()
@quietly()
@torch.inference_mode()
def _translate(sentences: set[str], folder: str, prefix: str) -> dict[str, str]:
    tokenizer, model = _load(folder, device())
    ordered = sorted(sentences, key=lambda sentence: (len(sentence), sentence))
    translated: list[str] = []
    for start in range(0, len(ordered), _SENTENCES_AT_ONCE):
        prompts = [prefix + sentence for sentence in ordered[start : start + _SENTENCES_AT_ONCE]]
        inputs = tokenizer(prompts, padding=True, truncation=True, max_length=250, return_tensors="pt").to(model.device)
        outputs = _greedy(model, inputs["input_ids"], inputs["attention_mask"])
        translated += [tokenizer.decode(ids, skip_special_tokens=True).strip() for ids in outputs]
    return dict(zip(ordered, translated, strict=True))


def _greedy(model: Any, ids: torch.Tensor, mask: torch.Tensor) -> list[list[int]]:
    """Each sentence's tokens, or none if it runs past twice its own length.

    `generate` keeps computing finished sentences until the slowest ends, which takes several times as long.
    """
    config = model.generation_config
    encoded, budgets = model.get_encoder()(input_ids=ids, attention_mask=mask)[0], 2 * mask.sum(dim=1) + 4
    opening = [token for token in (config.decoder_start_token_id, config.forced_bos_token_id) if token is not None]
    tokens, ends = ids.new_tensor([opening] * len(ids)), ids.new_tensor(config.eos_token_id)
    rows, cache, outputs = torch.arange(len(ids), device=ids.device), None, [list[int]() for _ in ids]
    # Transformers renames this argument between the versions that we support.
    cache_name = "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"
    while len(rows):
        fresh = tokens if cache is None else tokens[:, -1:]
        step = model(
            encoder_outputs=(encoded,),
            attention_mask=mask,
            decoder_input_ids=fresh,
            use_cache=True,
            **{cache_name: cache},
        )
        logits, cache = step.logits[:, -1], getattr(step, cache_name)
        logits[:, config.pad_token_id] = -torch.inf
        tokens = torch.cat([tokens, logits.argmax(dim=1, keepdim=True)], dim=1)
        ended = torch.isin(tokens[:, -1], ends)
        for row, made in zip(rows[ended].tolist(), tokens[ended].tolist(), strict=True):
            outputs[row] = made
        going = (~ended & (budgets[rows] >= tokens.shape[1])).nonzero()[:, 0]
        if len(going) < len(rows):
            cache.batch_select_indices(going)
            rows, tokens, encoded, mask = rows[going], tokens[going], encoded[going], mask[going]
    return outputs
