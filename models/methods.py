"""The methods that a user can choose."""

import numpy as np

from .folds import Data, Method, held_out
from .linear import plsr, ridge
from .predictors import Blend, Predictor
from .trees import forest

LEARNERS: dict[str, Method] = {"ridge": ridge, "plsr": plsr, "forest": forest}


def auto(data: Data) -> Predictor:
    """All learners, weighted by their error on inner folds."""
    errors = np.array([np.mean((held_out(learner, data) - data.y) ** 2) for learner in LEARNERS.values()]) + 1e-30
    weights = (errors.min() / errors) ** 4
    return Blend(list(LEARNERS), [learner(data) for learner in LEARNERS.values()], weights / weights.sum())


METHODS: dict[str, Method] = {"auto": auto, **LEARNERS}
