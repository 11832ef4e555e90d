"""Synonyms as near neighbours among a model's whole-word embeddings."""

from operator import methodcaller

import numpy as np
from transformers import AutoModel

from fullgrid.hardware.devices import gpu_allowed
from fullgrid.hardware.pretrained import load_model, load_tokenizer
from fullgrid.hardware.torch_state import isolated

NEIGHBOURS = 2
MIN_SIMILARITY = 0.55
_BLOCK = 2048


def near_neighbours(words: list[str], model: str) -> dict[str, list[str]]:
    """For each of `words` that the model holds as one token, those others that are mutually among the nearest."""
    tokenizer = load_tokenizer(model)
    encoded = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"] if words else []
    whole = {ids[0]: w for w, ids in zip(words, encoded, strict=True) if len(ids) == 1 and len(w) > 1}
    whole.pop(tokenizer.unk_token_id, None)
    if len(whole) <= NEIGHBOURS:
        return {}
    embeddings = methodcaller("get_input_embeddings")
    with gpu_allowed(False), isolated():
        table = embeddings(load_model(AutoModel, model, embeddings)[0]).weight
    vectors = table.detach().numpy()[list(whole)]
    vectors -= vectors.mean(axis=0)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
    nearest: list[list[int]] = []
    for start in range(0, len(vectors), _BLOCK):
        similarity = vectors[start : start + _BLOCK] @ vectors.T
        np.fill_diagonal(similarity[:, start:], -1)
        best = np.argpartition(similarity, -NEIGHBOURS, axis=1)[:, -NEIGHBOURS:]
        nearest += [sorted(j for j in js if row[j] >= MIN_SIMILARITY) for row, js in zip(similarity, best, strict=True)]
    names = list(whole.values())
    return {names[i]: [names[j] for j in js if i in nearest[j]] for i, js in enumerate(nearest)}
