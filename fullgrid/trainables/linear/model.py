"""Logistic regression on blocks of features: word n-grams, character n-grams and frozen encoders' vectors."""

import functools
import itertools
import json
import pkgutil
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy import sparse
from scipy.special import softmax

from fullgrid.scoring.labels import scheme_for
from fullgrid.trainables.encoders.configs import files_in, needed_files
from fullgrid.trainables.linear.ngrams import Counts, NGrams
from fullgrid.trainables.linear.regression import Fit, penalised, regression
from fullgrid.trainables.linear.traits import EMBEDDER, encoders_of
from fullgrid.trainables.settings import CHARACTERS, WORDS, LinearSettings
from fullgrid.trainables.term_penalty import occluded
from fullgrid.trainables.tokens import Remembered
from fullgrid.training_set import Embed, TrainingSet

USUAL_BATCH = 32
_SAVED_AS = {WORDS: ("terms", "idf"), CHARACTERS: ("character_terms", "character_idf")}


@dataclass(frozen=True)
class LinearModel:
    settings: LinearSettings
    ngrams: dict[str, NGrams]
    embedders: list[Any]
    weights: np.ndarray
    """A row for each term of `ngrams`, then for each dimension of `embedders`."""
    bias: np.ndarray
    multi_label: bool

    @classmethod
    def fit(cls, name: str, data: TrainingSet, settings: LinearSettings) -> Self:
        # Repeats, vote shares and class weights all come down to a weight for each pair of a text and a class.
        draws = np.bincount(data.rows, minlength=len(data.texts))
        mass, rows = data.mass * draws[:, None], np.flatnonzero(draws)
        ngrams, blocks = _ngrams(data, settings, rows)
        embedders = list(data.vectors) or [_own_embedder(x, settings, data) for x in encoders_of(settings.features)]
        vectors, centre, scale = _standardised([embed(data.texts) for embed in embedders], rows)
        features, changes = _side_by_side(blocks, vectors), None
        del blocks, vectors
        if (without := occluded(data, settings.term_penalty)).texts:
            whole = [data.texts[row] for row in without.owners]
            gaps = [embed(whole) - embed(without.texts) for embed in embedders]
            changes = _side_by_side(
                [block(whole) - block(without.texts) for block in ngrams.values()],
                np.hstack([np.zeros((len(whole), 0)), *gaps]) * scale,
            )
            # The networks add the penalty of a whole batch to its mean loss. A setting means the same here.
            strength = USUAL_BATCH * (settings.term_penalty or 0) * draws[without.owners] / len(data.rows)
            changes = sparse.diags(np.sqrt(strength)) @ changes
        fits = [_fitted(features, own, changes, settings.c) for own in data.labelling.blocks(mass[rows])]
        weights, bias = (np.hstack(each) for each in zip(*fits, strict=True))
        # From here on, the weights take the vectors as they come.
        of_vectors = weights[len(weights) - len(scale) :]
        of_vectors *= scale[:, None]
        return cls(settings, ngrams, embedders, weights, bias - centre @ of_vectors, data.multi_label)

    def predict(self, texts: list[str]) -> np.ndarray:
        return self._probabilities([block(texts) for block in (*self.ngrams.values(), *self.embedders)])

    def predict_windows(self, texts: list[str], whole: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of a loaded model. N-grams are always a whole text's; an encoder with fewer windows repeats its last."""
        read, long = [embedder.windows(texts, whole) for embedder in self.embedders], np.zeros(len(texts), bool)
        counts = np.max([np.ones(len(texts), int), *(np.bincount(own) for _, own, _ in read)], axis=0)
        owners = np.repeat(np.arange(len(texts)), counts)
        nth = np.arange(len(owners)) - owners.searchsorted(owners)
        blocks = [block(texts)[owners] for block in self.ngrams.values()]
        for vectors, own, cut in read:
            blocks.append(vectors[np.minimum(own.searchsorted(owners) + nth, own.searchsorted(owners, "right") - 1)])
            long |= cut
        return self._probabilities(blocks), owners, long

    def _probabilities(self, blocks: list[Any]) -> np.ndarray:
        edges = itertools.pairwise(np.cumsum([0, *(block.shape[1] for block in blocks)]))
        logits = sum(block @ self.weights[start:end] for block, (start, end) in zip(blocks, edges, strict=True))
        scheme = scheme_for(self.multi_label)
        return scheme.together([softmax(own, axis=1) for own in scheme.blocks(logits + self.bias)])

    def save(self, folder: Path) -> None:
        encoders = [Path(source) for source in encoders_of(self.settings.features)]
        for place, source in enumerate(encoders):
            for name in needed_files(files_in(source), str(source)):
                (target := folder / f"encoder_{place}" / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / name, target)
        saved = self.settings.model_dump(include={"ngrams", "max_length", "prompt"})
        saved |= {"plain": False, "encoders": len(encoders), "multi_label": self.multi_label}
        arrays = {"weights": self.weights, "bias": self.bias}
        for kind, block in self.ngrams.items():
            terms, idf = _SAVED_AS[kind]
            saved[terms], arrays[idf] = block.terms(), block.weighting.idf_
        (folder / "terms.json").write_text(json.dumps(saved))
        save_file(arrays, folder / "model.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved, arrays = json.loads((folder / "terms.json").read_text()), load_file(folder / "model.safetensors")
        ngrams = {
            kind: NGrams.known(kind, saved["ngrams"], saved.get("plain", True), saved[terms], arrays[idf])
            for kind, (terms, idf) in _SAVED_AS.items()
            if terms in saved
        }
        encoders = [str(folder / f"encoder_{place}") for place in range(saved.get("encoders", 0))]
        reading = {key: saved.get(key) for key in ("ngrams", "max_length", "prompt")}
        settings = LinearSettings(features=[*ngrams, *encoders], **reading)
        embedders = [_embedder(x, settings) for x in encoders]
        return cls(settings, ngrams, embedders, arrays["weights"], arrays["bias"], saved.get("multi_label", False))


def _fitted(features: Any, mass: np.ndarray, changes: Any, c: float) -> Fit:
    """One question's regression, with a row for each class that a text counts for."""
    rows, labels = np.nonzero(mass)
    features = features if np.array_equal(rows, np.arange(len(mass))) else features[rows]
    fit = regression(features, labels, mass[rows, labels], mass.shape[1], c)
    if changes is None or not len(rows):
        return fit
    return penalised(fit, features, labels, mass[rows, labels], changes * np.sqrt(mass.sum()), c)


def _ngrams(data: TrainingSet, settings: LinearSettings, rows: np.ndarray) -> tuple[dict[str, NGrams], list[Any]]:
    """Words alone are in double precision. Beside other features, memory counts for more."""
    fitted, blocks, dtype = {}, [], np.float32 if settings.features else np.float64
    for kind in (kind for kind in _SAVED_AS if kind in (settings.features or [WORDS])):
        size = settings.ngrams if kind == WORDS else 0
        counts = data.memo.once((Counts, kind, size), functools.partial(Counts, kind, size))
        fitted[kind], block = NGrams.fit(counts, data.texts, 1 if kind == WORDS else 2, dtype)
        blocks.append(block[rows])
    return fitted, blocks


def _embedder(folder: str, settings: LinearSettings) -> Any:
    return pkgutil.resolve_name(EMBEDDER)(folder, settings.max_length, settings.prompt)  # Only now is torch imported.


def _own_embedder(folder: str, settings: LinearSettings, data: TrainingSet) -> Embed:
    """For vectors that no sweep has made beforehand, as when `max_length` is tuned."""
    key = EMBEDDER, folder, settings.max_length, settings.prompt
    remembered = data.memo.once(key, lambda: Remembered(_embedder(folder, settings)))
    return lambda texts: np.stack(remembered(texts))


def _standardised(blocks: list[np.ndarray], rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`rows` of the vectors side by side, and each dimension's centre and scale.

    Each encoder's are centred and brought to a mean square length of 1, which is also that of a row of TF-IDF.
    """
    vectors = np.hstack([np.zeros((len(rows), 0), np.float32), *(block[rows] for block in blocks)])
    centre = np.concatenate([[], *(block.mean(axis=0, dtype=float) for block in blocks)])
    spreads = [np.sqrt(block.var(axis=0, dtype=float).sum()) or 1.0 for block in blocks]
    scale = 1 / np.repeat(spreads, [block.shape[1] for block in blocks]) if blocks else centre
    vectors -= centre.astype(np.float32)
    vectors *= scale.astype(np.float32)
    return vectors, centre, scale


def _side_by_side(blocks: list[Any], vectors: np.ndarray) -> Any:
    if not blocks or not vectors.size:
        return sparse.hstack(blocks, "csr") if len(blocks) > 1 else (*blocks, vectors)[0]
    n, width = vectors.shape
    columns = np.tile(np.arange(width, dtype=np.int32), n)  # csr_matrix(vectors) would take five times the memory.
    return sparse.hstack([*blocks, sparse.csr_matrix((vectors.ravel(), columns, np.arange(n + 1) * width))], "csr")
