"""What matters to a model: how much worse it does when some of its inputs are shuffled between the plots."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..engine.features import provenance
from ..engine.table import group_rows
from .intake import Intake
from .lesson import Inputs, Lesson
from .scores import Outcome, weighted_tau

SPAN_NM = 40  # A cube's bands stand in for one another, so they are shuffled in spans.
FAMILIES = {
    "band": "band means",
    "wl": "spectra",
    "vi": "indices",
    "tex": "window texture",
    "glcm": "plot texture",
    "shape": "shape",
    "height": "height",
    "intensity": "LiDAR intensity",
    "temp": "temperature",
    "season": "season",
}
Group = tuple[str, str]
"""A kind, which is 'sensor', 'family', 'date' or 'feature', and a name."""


@dataclass(frozen=True)
class Shuffle:
    columns: list[int]
    images: list[int]
    seed: int

    def __call__(self, training: Lesson | None, inputs: Inputs) -> Inputs:
        order, x = np.random.default_rng(self.seed).permutation(len(inputs.x)), inputs.x.copy()
        x[:, self.columns] = inputs.x[:, self.columns][order]
        return replace(
            inputs, x=x, images=tuple(own[order] if i in self.images else own for i, own in enumerate(inputs.images))
        )


def _feature(name: str) -> str:
    if match := re.match(r"wl_(\d+)", name):
        start = int(match[1]) // SPAN_NM * SPAN_NM
        return f"{start}–{start + SPAN_NM} nm"
    return name


def shuffles(intake: Intake, repeats: int, seed: int, most_features: float = np.inf) -> dict[object, Shuffle]:
    """By (group, repeat), for each kind of group that the model has several of."""

    def sensor(name: str) -> str:
        return str(intake.measured_with.get(intake.entries.get(name, ""), [{}])[0].get("sensor", "other inputs"))

    parts = [name.partition("@") for name in intake.names]
    images = [("thermal" if own.bands == ["thermal"] else "optical") + " images" for own in intake.pictures]
    labels = {
        "sensor": [sensor(name) for name, _, _ in parts] + [sensor(own.feature) for own in intake.pictures],
        "family": [
            FAMILIES[name.partition("_")[0]]
            if provenance.kind_of(name) or name.startswith("season_")
            else "other columns"
            for name, _, _ in parts
        ]
        + images,
        "date": [day for _, _, day in parts],
        "feature": [_feature(name) for name, _, _ in parts] + images,
    }
    found: dict[object, Shuffle] = {}
    for kind, own in labels.items():
        groups = group_rows(own)
        if len(set(groups) - {"other inputs"}) > 1 - (kind == "feature") and (
            kind != "feature" or len(groups) <= most_features
        ):
            for name, places in groups.items():
                columns = [i for i in places if i < len(parts)]
                pictures = [i - len(parts) for i in places if i >= len(parts)]
                found |= {((kind, name), n): Shuffle(columns, pictures, seed + n) for n in range(repeats)}
    return found


def losses(
    outcome: Callable[[np.ndarray], Outcome], usual: np.ndarray, shuffled: Mapping
) -> dict[Group, dict[str, float]]:
    """For each group, the mean rise in the error and the mean drop in weighted tau. The most important comes first."""

    def measures(estimates: np.ndarray) -> tuple[float, float]:
        own = outcome(estimates)
        return own.error, weighted_tau(
            own.measured, own.predicted, own.target.lower_is_better
        ) if own.target.numeric else np.nan

    (error, tau), keys, found = measures(usual), [key for key in shuffled if isinstance(key, tuple)], {}
    for group, repeats in group_rows(key[0] for key in keys).items():
        errors, taus = np.array([measures(shuffled[keys[i]]) for i in repeats]).T
        drop = float(tau - taus.mean())
        found[group] = {
            "error_rise": float(errors.mean() - error),
            "error_rise_sd": float(errors.std()),
            "tau_drop": drop,
            "tau_drop_relative": drop / tau if tau > 0 else np.nan,
        }
    return dict(sorted(found.items(), key=lambda item: -item[1]["error_rise"]))
