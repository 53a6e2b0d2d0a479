"""Linear learners. Each computes its whole path of models at once, and grouped inner folds choose among them."""

from collections.abc import Callable

import numpy as np

from .folds import Data
from .predictors import Linear, Pipeline, Predictor, Standardise

PENALTIES = np.logspace(2, -7, 37)
MAX_COMPONENTS = 30
Path = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Standardised features and a centred trait give weights (feature, model), from the simplest model on."""


def ridge_path(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    wide = x.shape[1] > len(x)
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    solved = vectors @ ((vectors.T @ (y if wide else x.T @ y))[:, None] / (values[:, None] + PENALTIES * x.size))
    return x.T @ solved if wide else solved


def pls_path(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Partial least squares for one trait, by the kernel algorithm of Dayal and MacGregor (1997)."""
    rotations, loadings, weights = (np.zeros((x.shape[1], MAX_COMPONENTS)) for _ in range(3))
    covariance = x.T @ y
    floor = 1e-10 * np.linalg.norm(covariance)
    for k in range(min(MAX_COMPONENTS, len(x) - 1, x.shape[1])):
        if np.linalg.norm(covariance) <= floor:
            break
        rotations[:, k] = covariance - rotations @ (loadings.T @ covariance)
        scores = x @ rotations[:, k]
        loadings[:, k], slope = x.T @ scores / (scores @ scores), scores @ y / (scores @ scores)
        covariance = covariance - loadings[:, k] * slope * (scores @ scores)
        weights[:, k] = rotations[:, k] * slope
    return weights.cumsum(axis=1)


def _tuned(path: Path, data: Data) -> Predictor:
    errors = 0.0
    for training, rows in data.splits():
        scaling, mean = Standardise.fit(training.x), training.y.mean()
        predicted = scaling.apply(data.x[rows]) @ path(scaling.apply(training.x), training.y - mean) + mean
        errors += ((predicted - data.y[rows, None]) ** 2).sum(axis=0)
    scaling, mean = Standardise.fit(data.x), float(data.y.mean())
    return Pipeline(scaling, Linear(path(scaling.apply(data.x), data.y - mean)[:, np.argmin(errors)], mean))


def ridge(data: Data) -> Predictor:
    return _tuned(ridge_path, data)


def plsr(data: Data) -> Predictor:
    return _tuned(pls_path, data)
