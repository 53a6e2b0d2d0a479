"""Steps between the table's features and a learner."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .folds import Data
from .predictors import Transform

View = Callable[[Data], Transform]
"""Fits the steps to training data. What they give is free of gaps."""


@dataclass
class Standardise(Transform):
    """Fills gaps with the training mean, and scales to unit variance. A constant feature becomes 0."""

    centre: np.ndarray
    factor: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> "Standardise":
        known = np.isfinite(x)
        present = np.maximum(known.sum(axis=0), 1)
        centre = np.where(known, x, 0).sum(axis=0) / present
        deviations = np.where(known, x - centre, 0)
        spread = np.sqrt(np.einsum("ij,ij->j", deviations, deviations) / present)
        varies = spread > 1e-9 * np.abs(centre)
        return cls(centre, varies / np.where(varies, spread, 1))

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.where(np.isfinite(x), x - self.centre, 0) * self.factor


@dataclass
class Select(Transform):
    columns: np.ndarray

    def apply(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.columns]


@dataclass
class Chain(Transform):
    steps: list[Transform]

    def apply(self, x: np.ndarray) -> np.ndarray:
        for step in self.steps:
            x = step.apply(x)
        return x


@dataclass
class SideBySide(Transform):
    parts: list[Transform]

    def apply(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([part.apply(x) for part in self.parts])


def standardised(first: Transform, data: Data) -> Transform:
    return Chain([first, Standardise.fit(first.apply(data.x))])


def plain(data: Data) -> Transform:
    return Standardise.fit(data.x)
