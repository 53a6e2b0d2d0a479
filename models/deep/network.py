"""A trained network as plain arrays. torch is imported only to train or to run one."""

import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np

from ...engine.messages import NeedsDeepLearning
from ...engine.table import group_rows
from ..learners.predictors import Transform
from ..learners.transforms import Standardise
from ..lesson import Estimator, Inputs, Learnt, Lesson

HISTORY = 8  # flights that a recurrent network looks back over
FARTHEST = 10  # standard deviations, at which an input is cut off


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


def require_torch() -> None:
    if not has_torch():
        raise NeedsDeepLearning(
            "This model needs the deep-learning packages. Run Set up the engine with 'Deep learning', or choose a "
            "simpler method."
        )


def _loop() -> ModuleType:
    require_torch()
    return importlib.import_module(".loop", __package__)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch: int
    rate: float
    l1: float = 0
    mirrored: bool = False
    """Whether images are flipped at random."""


@dataclass
class Network(Estimator):
    architecture: str
    sizes: dict[str, Any]
    feeds: list[Transform]
    """Each gives one of the network's inputs."""
    images: list[int]
    image_scalings: list[Standardise]
    classes: list[int]
    """How many each trait has."""
    scaling: Standardise
    """Of the traits."""
    weights: dict[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def module(self) -> Any:
        return _loop().restore(self)

    def arrays(self, inputs: Inputs) -> list[np.ndarray]:
        arrays = [feed.apply(inputs.x) for feed in self.feeds]
        if self.architecture == "lstm":
            arrays = [_with_history(np.hstack(arrays[:-1]), inputs)]
        arrays = [own.clip(-FARTHEST, FARTHEST).astype(np.float32) if own.dtype.kind == "f" else own for own in arrays]
        for sensor, scaling in zip(self.images, self.image_scalings):
            centre, factor = (own.astype(np.float32)[:, None, None] for own in (scaling.centre, scaling.factor))
            arrays.append(
                np.nan_to_num((inputs.images[sensor] - centre) * factor, copy=False).clip(-FARTHEST, FARTHEST)
            )
        return arrays

    def estimate(self, inputs: Inputs) -> np.ndarray:
        estimates = _loop().run(self.module, self.arrays(inputs))
        estimates[..., 0] = self.scaling.centre + estimates[..., 0] / np.where(
            self.scaling.factor, self.scaling.factor, np.inf
        )
        return estimates

    def fused(self, inputs: Inputs) -> np.ndarray:
        """The features from which the traits' branches start."""
        return _loop().run(self.module, self.arrays(inputs), fused=True)


def _with_history(x: np.ndarray, inputs: Inputs) -> np.ndarray:
    """(row, step, feature): each row after its plot's earlier ones. The first flight fills the steps before it."""
    places = np.empty((len(x), HISTORY), int)
    for own in group_rows(inputs.plots.tolist()).values():
        rows = np.array(own)[np.argsort(inputs.days[own])]
        places[rows] = rows[(np.arange(len(rows))[:, None] + np.arange(1 - HISTORY, 1)).clip(0)]
    return x[places]


def stopping_rows(lesson: Lesson) -> np.ndarray:
    """The groups that a network does not learn from: they say when it should stop."""
    folds = lesson.folds()
    return folds == folds.max()


def train_network(
    lesson: Lesson,
    architecture: str,
    sizes: dict[str, Any],
    feeds: list[Transform],
    schedule: Schedule,
    images: Sequence[int] = (),
) -> Learnt:
    pixels = [lesson.inputs.images[sensor][..., ::4, ::4] for sensor in images]
    scalings = [Standardise.fit(np.moveaxis(own, 1, -1).reshape(-1, own.shape[1]).astype(float)) for own in pixels]
    counts, scaling = [len(target.classes) for target in lesson.targets], Standardise.fit(lesson.y)
    network = Network(architecture, sizes, feeds, list(images), scalings, counts, scaling)
    values = np.where(np.isnan(lesson.y), np.nan, scaling.apply(lesson.y))
    classes = np.column_stack([np.searchsorted(t.limits(y), y, "right") for t, y in zip(lesson.targets, lesson.y.T)])
    if architecture == "gd_lnc":
        sizes["span"] = [float(np.nanmin(values)), float(np.nanmax(values))]
    stopping = stopping_rows(lesson)
    network.weights = _loop().fit(
        network, network.arrays(lesson.inputs), values, classes, stopping, schedule, lesson.seed
    )
    held_out = np.full((*lesson.y.shape, lesson.width), np.nan)
    held_out[stopping] = network.estimate(lesson.inputs.take(stopping))
    return Learnt(network, held_out)
