"""A trained model, with all that is needed to apply it honestly."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..engine.messages import InputError
from ..engine.table import objects
from . import storage
from .predictors import Predictor
from .settings import Measured, is_simulated
from .timeline import Timeline
from .uncertainty import Domain, Intervals

SIMULATED = "SIMULATED: this model was trained on the example trial. Its values say nothing about a real crop."


@dataclass
class Model(storage.Stored):
    trait: str
    unit: str
    method: str
    features: list[str]
    measured_with: Measured
    timeline: Timeline | None
    predictor: Predictor
    intervals: Intervals
    domain: Domain
    samples: int
    scores: dict[str, float | None]
    verdict: str
    grade: str

    @property
    def simulated(self) -> bool:
        return is_simulated(self.measured_with)

    @property
    def names(self) -> list[str]:
        """The columns of the matrix that the predictor takes."""
        return (
            [f"{name}@{day}" for day in self.timeline.dates for name in self.features]
            if self.timeline
            else self.features
        )

    def columns(self, predicted: np.ndarray, outside: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Predictions as the columns of a table."""
        name = f"pred_{self.trait}"
        columns = dict(zip((name, f"{name}_low", f"{name}_high"), self.intervals.around(predicted)))
        if outside is not None:
            columns[f"{name}_outside"] = objects(outside.tolist())
        if self.simulated:
            columns[f"{name}_note"] = objects([SIMULATED] * len(predicted))
        return columns


def load_model(path: str | Path) -> Model:
    model = storage.load(path)
    try:
        if not isinstance(model, Model):
            raise TypeError("it holds no model")
        probe = np.zeros((1, len(model.names)))
        model.columns(model.predictor.predict(probe), model.domain.outside(probe))
    except (ValueError, TypeError, LookupError, AttributeError) as error:
        raise InputError(f"'{Path(path).name}' is damaged, or is not a FieldTraits model ({error}).") from None
    return model
