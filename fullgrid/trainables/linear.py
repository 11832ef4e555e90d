"""The baseline: TF-IDF word n-grams and logistic regression."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from fullgrid.text import tokens
from fullgrid.trainables.settings import LinearSettings
from fullgrid.training_set import TrainingSet


def _vectorizer(ngrams: int, vocabulary: list[str] | None = None, plain: bool = False) -> TfidfVectorizer:
    words = functools.partial(tokens, plain=plain)
    return TfidfVectorizer(
        tokenizer=words, token_pattern=None, ngram_range=(1, ngrams), sublinear_tf=True, vocabulary=vocabulary
    )


@functools.lru_cache(maxsize=4)
def _features(texts: tuple[str, ...], ngrams: int) -> tuple[TfidfVectorizer, Any]:
    """Cached, as cells that differ in balancing or seed alone have the same features."""
    vectorizer = _vectorizer(ngrams)
    return vectorizer, vectorizer.fit_transform(texts)


@dataclass(frozen=True)
class LinearModel:
    vectorizer: TfidfVectorizer
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def fit(cls, name: str, data: TrainingSet, settings: LinearSettings) -> Self:
        vectorizer, features = _features(tuple(data.texts), settings.ngrams)
        # Repeats, vote shares and class weights all come down to a weight for each pair of a text and a class.
        mass = data.targets * data.class_weights * np.bincount(data.rows, minlength=len(data.texts))[:, None]
        rows, labels = np.nonzero(mass)
        # A fold can hold all of a rare class. Its run then never predicts that class.
        present, (size, n_classes) = np.unique(labels), (features.shape[1], mass.shape[1])
        weights, bias = np.zeros((size, n_classes)), np.where(mass.any(axis=0), 0.0, -np.inf)
        if len(present) > 1:
            fitted = LogisticRegression(C=settings.c, solver="newton-cg").fit(
                features[rows], labels, mass[rows, labels]
            )
            own = present[-len(fitted.coef_) :]  # Of two classes, only the second has weights.
            weights[:, own], bias[own] = fitted.coef_.T, fitted.intercept_
        return cls(vectorizer, weights, bias)

    def predict(self, texts: list[str]) -> np.ndarray:
        return softmax(self.vectorizer.transform(texts) @ self.weights + self.bias, axis=1)

    def save(self, folder: Path) -> None:
        terms = self.vectorizer.get_feature_names_out().tolist()
        (folder / "terms.json").write_text(
            json.dumps({"ngrams": self.vectorizer.ngram_range[1], "terms": terms, "plain": False})
        )
        save_file(
            {"idf": self.vectorizer.idf_, "weights": self.weights, "bias": self.bias}, folder / "model.safetensors"
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        saved, arrays = json.loads((folder / "terms.json").read_text()), load_file(folder / "model.safetensors")
        vectorizer = _vectorizer(saved["ngrams"], saved["terms"], saved.get("plain", True))
        vectorizer.idf_ = arrays["idf"]
        return cls(vectorizer, arrays["weights"], arrays["bias"])
