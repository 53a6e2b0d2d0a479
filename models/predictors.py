"""Fitted models as plain arrays. They predict without scikit-learn, so a saved one outlives any version of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..engine.kernel import kernel
from .storage import Stored


class Predictor(Stored):
    def predict(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError


class Transform(Stored):
    def apply(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError


@dataclass
class Standardise(Transform):
    """Fills gaps with the training mean, and scales to unit variance. A constant feature becomes 0."""

    centre: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> "Standardise":
        present = np.maximum(np.isfinite(x).sum(axis=0), 1)
        centre = np.where(np.isfinite(x), x, 0).sum(axis=0) / present
        spread = np.sqrt((np.where(np.isfinite(x), x - centre, 0) ** 2).sum(axis=0) / present)
        varies = spread > 1e-9 * np.abs(centre)
        return cls(centre, varies / np.where(varies, spread, 1))

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isfinite(x), x - self.centre, 0) * self.factor


@dataclass
class Pipeline(Predictor):
    transform: Transform
    then: Predictor

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.then.predict(self.transform.apply(x))


@dataclass
class Linear(Predictor):
    weights: np.ndarray
    intercept: float

    def predict(self, x: np.ndarray) -> np.ndarray:
        return x @ self.weights + self.intercept


@dataclass
class Blend(Predictor):
    names: list[str]
    parts: list[Predictor]
    weights: np.ndarray
    intercept: float = 0.0

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.column_stack([part.predict(x) for part in self.parts]) @ self.weights + self.intercept


@kernel("f8[::1](f4[:,::1], i4[::1], i4[::1], f8[::1], i4[:,::1])")
def _descend(
    x: np.ndarray, roots: np.ndarray, feature: np.ndarray, value: np.ndarray, children: np.ndarray
) -> np.ndarray:
    total = np.zeros(len(x))
    for root in roots:
        for row in range(len(x)):
            node = root
            while feature[node] >= 0:
                node = children[node, 0] if x[row, feature[node]] <= value[node] else children[node, 1]
            total[row] += value[node]
    return total


@dataclass
class Trees(Predictor):
    """A weighted sum of regression trees.

    A node's value is its threshold or, where `feature` is negative, its answer.
    """

    roots: np.ndarray
    feature: np.ndarray
    value: np.ndarray
    children: np.ndarray
    intercept: float = 0.0

    def __post_init__(self) -> None:
        """The kernel trusts these arrays, and they may come from a file."""
        nodes, inner = len(self.feature), np.flatnonzero(self.feature >= 0)
        sound = self.value.shape == (nodes,) and self.children.shape == (nodes, 2) and (self.children < nodes).all()
        if not (sound and (self.children[inner] > inner[:, None]).all() and np.isin(self.roots, range(nodes)).all()):
            raise ValueError("its trees are broken")

    @classmethod
    def of(cls, estimators: list[Any], weight: float, intercept: float = 0.0) -> "Trees":
        """From scikit-learn's fitted trees."""
        trees = [estimator.tree_ for estimator in estimators]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [np.column_stack([t.children_left, t.children_right]) + root for t, root in zip(trees, roots)]
        values = [np.where(tree.feature < 0, weight * tree.value[:, 0, 0], tree.threshold) for tree in trees]
        feature = np.concatenate([tree.feature for tree in trees]).astype(np.int32)
        return cls(
            roots.astype(np.int32), feature, np.concatenate(values), np.vstack(children).astype(np.int32), intercept
        )

    def predict(self, x: np.ndarray) -> np.ndarray:
        if self.feature.max() >= x.shape[1]:
            raise ValueError("the trees ask for a feature that is not there")
        return (
            _descend(np.ascontiguousarray(x, np.float32), self.roots, self.feature, self.value, self.children)
            + self.intercept
        )
