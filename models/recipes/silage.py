"""Silage yield and quality: several traits at once, from all sensors and dates."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ...engine.messages import InputError, listing
from ...engine.page import Page
from ...engine.table import Table
from ..deep.network import Schedule, train_network
from ..deep.search import tuned
from ..estimators import each_trait
from ..learners.methods import auto, quick_blend
from ..learners.transforms import Standardise
from ..lesson import Inputs, Learnt, Lesson
from ..reports.separability import separability
from ..retrieval import Retrieval
from ..samples import Needs, Samples, Task, gather
from ..training import Recipe, Trained, simple_methods, train
from ..traits import amount
from ..validation import Probe, Validation
from .choosing import with_network

PAPER = (
    "Uncrewed Aerial Vehicle (UAV)-Based High-Throughput Phenotyping of Maize Silage Yield and Nutritive Values Using "
    "Multi-Sensory Feature Fusion and Multi-Task Learning with Attention Mechanism"
)
NETWORKS = ("musta", "dnn", "cnn", "cnn_attention", "bilstm", "bilstm_attention")
LARGE = 500_000  # samples × features × traits, beyond which the blend leaves out its slow learners
RETRIEVED, MEAN_FILLED = "retrieved", "mean-filled"


def _network(lesson: Lesson, *, kind: str, epochs: int, trials: int = 0) -> Learnt:
    dates = len({name.partition("@")[2] for name in lesson.names})
    feed = Standardise.fit(lesson.inputs.x)

    def fit(rate: float, l1: float, dropout: float) -> Learnt:
        sizes = {"kind": kind, "dates": dates, "features": len(lesson.names) // dates, "dropout": dropout}
        return train_network(lesson, "musta", sizes, [feed], Schedule(epochs, batch=64, rate=rate, l1=l1))

    usual = {"rate": 2e-3, "l1": 1e-3, "dropout": 0.1}
    return tuned(fit, usual, {"rate": (3e-4, 1e-2), "l1": (1e-5, 1e-2), "dropout": (0.02, 0.5)}, trials, lesson)


def _hyperspectral(samples: Samples) -> np.ndarray | None:
    """Which columns come from a cube, if some do and others do not."""
    entries, features = samples.intake.entries, [name.partition("@")[0] for name in samples.lesson.names]
    cubes = {entry for name, entry in entries.items() if name.startswith("wl_")}
    columns = np.array([name.startswith("wl_") or entries.get(name) in cubes for name in features])
    return (
        columns
        if 0 < columns.sum() < len(columns)
        and np.isfinite(samples.lesson.inputs.x[:, columns]).any(axis=1).mean() > 0.3
        else None
    )


def _without_cube(columns: np.ndarray) -> dict[object, Probe]:
    def mean_filled(training: Lesson, inputs: Inputs) -> Inputs:
        return replace(inputs, x=np.where(columns, Standardise.fit(training.inputs.x).centre, inputs.x))

    return {RETRIEVED: lambda training, inputs: Retrieval.fit(training, columns).fill(inputs), MEAN_FILLED: mean_filled}


def _sections(page: Page, result: Validation) -> None:
    targets = result.samples.lesson.targets
    if RETRIEVED in result.probed:
        page.heading("Without a hyperspectral flight", level=1 if len(targets) > 1 else 2)
        page.paragraph(
            "The held-out weighted tau when a plot's spectra are retrieved from training plots that look alike to the "
            "other sensors, or filled with the mean."
        )
        ways = (result.estimates, result.probed[RETRIEVED], result.probed[MEAN_FILLED])
        taus = [
            [result.outcome(trait, estimates).scores()["tau"] for estimates in ways] for trait in range(len(targets))
        ]
        page.table(
            ["Trait", "With the flight", "Retrieved", "Mean-filled", "Retrieved, as a share"],
            ([target.name, *own, own[1] / own[0] if own[0] > 0 else None] for target, own in zip(targets, taus)),
        )
    separability(page, result)


def train_silage(
    table: Table,
    target: str | Sequence[str],
    *,
    lower_is_better: Sequence[str] = (),
    epochs: int = 40,
    trials: int = 4,
    **options: Any,
) -> Trained:
    """Learn each trait's value and tercile. `unit` lists their units with semicolons; `trials` is MUSTA's TPE budget.

    The other options are those of `Task`.
    """
    task, columns = Task(**options), [target] if isinstance(target, str) else list(dict.fromkeys(target))
    units = [unit.strip() for unit in task.unit.split(";")]
    if len(units) not in (1, len(columns)):
        raise InputError(
            f"Give one unit for all traits, or one for each of {listing(columns)}, separated by semicolons."
        )
    traits = [amount(table, name, unit, True, lower_is_better) for name, unit in zip(columns, units * len(columns))]
    samples = gather(table, traits, task, Needs(at_harvest=True))
    lesson, cube = samples.lesson, _hyperspectral(samples)

    methods = simple_methods("silage") | {
        kind: partial(_network, kind=kind, epochs=epochs, trials=trials if kind == "musta" else 0) for kind in NETWORKS
    }
    methods["auto"] = each_trait(quick_blend if lesson.inputs.x.size * len(traits) > LARGE else auto)
    if task.method == "auto":
        methods["auto"] = with_network(methods["auto"], "musta", methods["musta"])
    recipe = Recipe(methods, ["plsr"], PAPER, section=_sections)
    if cube is not None:
        recipe = replace(recipe, probes=_without_cube(cube), retrieval=Retrieval.fit(lesson, cube))
    return train(samples, recipe, task)
