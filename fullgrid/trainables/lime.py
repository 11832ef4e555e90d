"""LIME: which words of a text move a model's probability for a class."""

import re

import numpy as np
from sklearn.linear_model import Ridge

from fullgrid.training_set import Predict

KERNEL_WIDTH = 0.25
_GAP = re.compile(r" *\0[\0 ]*")
"""A dropped unit leaves one space, so that its neighbours do not run together."""


def unit_weights(
    predict: Predict, pieces: list[str], target: int, samples: int, seed: int
) -> tuple[dict[str, float], float]:
    """A weight for each distinct unit in lower case, and the R² of the linear model that they make up.

    Every second piece of the text is a unit. Each sample drops some of the units, wherever they occur, and counts
    by its likeness to the whole text.
    """
    words = {word: place for place, word in enumerate(dict.fromkeys(piece.lower() for piece in pieces[1::2]))}
    rng = np.random.default_rng(seed)
    dropped = rng.integers(1, len(words) + 1, size=(samples, 1))
    dropped[0] = 0
    kept = rng.random((samples, len(words))).argsort(axis=1) >= dropped
    distinct, which = np.unique(kept, axis=0, return_inverse=True)
    places = [words[piece.lower()] if i % 2 else None for i, piece in enumerate(pieces)]
    texts = [
        _GAP.sub(
            " ", "".join(x if place is None or mask[place] else "\0" for x, place in zip(pieces, places, strict=True))
        )
        for mask in distinct.tolist()
    ]
    said = predict(texts)[which, target]
    closeness = np.exp(-0.5 * ((1 - np.sqrt(kept.mean(axis=1))) / KERNEL_WIDTH) ** 2)
    fit = Ridge().fit(kept.astype(float), said, closeness)
    return dict(zip(words, fit.coef_.tolist(), strict=True)), float(fit.score(kept, said, closeness))
