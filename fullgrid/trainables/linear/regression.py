"""Fitting the weights of a logistic regression."""

from typing import Any

import numpy as np
from scipy import optimize, special
from sklearn.linear_model import LogisticRegression

from fullgrid.scoring.labels import SingleLabel

Fit = tuple[np.ndarray, np.ndarray]
"""Features × classes weights, and each class's bias."""


def regression(features: Any, labels: np.ndarray, mass: np.ndarray, n_classes: int, c: float) -> Fit:
    """A fold can hold all of a rare class. Its run then never predicts that class."""
    present, weights, bias = np.unique(labels), np.zeros((features.shape[1], n_classes)), np.full(n_classes, -np.inf)
    bias[present if len(present) else 0] = 0.0
    if len(present) > 1:
        fitted = LogisticRegression(C=c, solver="newton-cg").fit(features, labels, mass)
        own = present[-len(fitted.coef_) :]  # Of two classes, only the second has weights.
        weights[:, own], bias[own] = fitted.coef_.T, fitted.intercept_
    return weights, bias


def penalised(start: Fit, features: Any, labels: np.ndarray, mass: np.ndarray, changes: Any, c: float) -> Fit:
    """The same objective, with a loss added for each row of `changes`: the squared margin that the weights give it."""
    present, labels = np.unique(labels, return_inverse=True)
    ridge = (2 if len(present) == 2 else 1) / c  # Of two classes, scikit-learn counts the weights' difference.
    rows = np.arange(len(labels))

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = np.split(flat.reshape(-1, len(present)), [-1])
        logs, moved = special.log_softmax(features @ weights + bias, axis=1), SingleLabel.margins(changes @ weights)
        errors = np.exp(logs) * mass[:, None]
        errors[rows, labels] -= mass
        loss = ridge * np.square(weights).sum() / 2 + np.square(moved).sum() - mass @ logs[rows, labels]
        slopes = ridge * weights + changes.T @ (2 * SingleLabel.margins(moved)) + features.T @ errors
        return loss / mass.sum(), np.vstack([slopes, errors.sum(axis=0)]).ravel() / mass.sum()

    first = np.vstack(start)[:, present]
    first -= first.mean(axis=1, keepdims=True)
    found = optimize.minimize(objective, first.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 1000})
    fitted = np.vstack(start)
    fitted[:, present] = found.x.reshape(first.shape)
    return fitted[:-1], fitted[-1]
