"""A trained model, with all that is needed to apply it honestly."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..engine.messages import InputError
from ..engine.table import objects
from . import estimators, storage  # noqa: F401 (A module must be loaded for its types to be read from a file.)
from .deep import network  # noqa: F401
from .intake import Intake
from .learners import seasonal, textures  # noqa: F401
from .lesson import Estimator, Inputs
from .retrieval import Retrieval
from .settings import is_simulated
from .targets import Target
from .uncertainty import Domain

SIMULATED = "SIMULATED: this model was trained on the example trial. Its values say nothing about a real crop."
MAX_IMAGE_SIZE = 512


@dataclass
class Model(storage.Stored):
    targets: list[Target]
    method: str
    intake: Intake
    estimator: Estimator
    domain: Domain
    samples: int
    scores: dict[str, dict[str, float | None]]
    verdict: str
    grade: str
    retrieval: Retrieval | None = None

    @property
    def simulated(self) -> bool:
        return is_simulated(self.intake.measured_with)

    def columns(self, estimates: np.ndarray, outside: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Estimates as the columns of a table."""
        columns: dict[str, np.ndarray] = {}
        for trait, target in enumerate(self.targets):
            columns |= target.columns(estimates[:, trait])
            if outside is not None:
                columns[f"pred_{target.name}_outside"] = objects(outside.tolist())
        return columns | (
            {f"pred_{self.targets[0].name}_note": objects([SIMULATED] * len(estimates))} if self.simulated else {}
        )


def load_model(path: str | Path) -> Model:
    model = storage.load(path)
    try:
        if not isinstance(model, Model) or any(
            own.size > MAX_IMAGE_SIZE or len(own.bands) > 5 for own in model.intake.pictures
        ):
            raise TypeError("it holds no model")
        images = tuple(np.zeros((1, len(own.bands), own.size, own.size), np.float16) for own in model.intake.pictures)
        probe = Inputs(np.zeros((1, len(model.intake.names))), np.zeros(1, int), np.zeros(1), images)
        model.columns(model.estimator.estimate(probe), model.domain.outside(probe.x))
    except (ValueError, TypeError, LookupError, AttributeError, RuntimeError) as error:
        raise InputError(f"'{Path(path).name}' is damaged, or is not a FieldTraits model ({error}).") from None
    return model
