"""Yield from the peaks of index curves, and traits within the season from the smoothed indices."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...engine.charts import COLOURS, Chart
from ...engine.messages import listing
from ...engine.page import Page
from ...engine.season import thermal
from ...engine.table import Table
from ..estimators import each_trait
from ..learners.folds import Data
from ..learners.methods import after, blend, candidates, quick_blend, using
from ..learners.predictors import Transform
from ..learners.seasonal import Passed, peaks_of, selected_forest, useful_features
from ..learners.transforms import Select
from ..learners.trees import FOREST
from ..learners.tuning import Fitted, Learner
from ..samples import Needs, Samples, Task, gather
from ..training import Recipe, Trained, simple_methods, train
from ..traits import amount
from ..validation import MEAN, Rival, Validation
from .choosing import of_best_sensor, of_kind

PAPER = (
    "UAV Remote Sensing for High-Throughput Phenotyping and for Yield Prediction of Miscanthus by Machine Learning "
    "Techniques"
)
INDICES = {
    f"vi_{name}"
    for names in (
        ("datt1_sum", "evi2_24", "gndvi", "gosavi", "msavi", "mtvi1", "mtvi2", "ndre", "ndvi"),
        ("osavi", "osavi2", "savi", "wdrvi", "greenwdrvi", "rededgewdrvi"),
    )
    for name in names
}
MOST_CUTOFFS = 8
Preparing = Callable[[Data], tuple[Transform, list[str]]]


def _with_flag(threshold: float, data: Data) -> tuple[Transform, list[str]]:
    if thermal.COLUMN not in data.names:
        return Select(np.arange(len(data.names))), data.names
    return Passed(data.names.index(thermal.COLUMN), threshold), data.names


def _forecasts(samples: Samples, on_peaks: Learner) -> dict[str, Rival]:
    """For some of the flights, a quick blend and a forest on the peaks that know the season only up to it."""
    dates, rivals = samples.intake.timeline.dates if samples.intake.timeline else [], dict[str, Rival]()
    for day in dates[:: -(len(dates) // (MOST_CUTOFFS + 1) + 1)][::-1] if len(dates) > 1 else ():
        lesson = samples.lesson.keeping(lambda name, day=day: name[-10:] <= day)  # type: ignore[misc]
        rivals |= {
            f"@Quick blend@{day}": (each_trait(quick_blend), lesson),
            f"@Forest on peaks@{day}": (each_trait(on_peaks), lesson),
        }
    return rivals


def _section(prepare: Preparing, in_paper: Callable[[str], bool], page: Page, result: Validation) -> None:
    errors: dict[str, dict[str, float]] = {}
    for name, estimates in result.rivals.items():
        if name.startswith("@"):
            errors.setdefault(name.split("@")[1], {})[name[-10:]] = result.outcome(0, estimates).error
    if errors:
        dates, guess = list(errors["Quick blend"]), result.outcome(0, result.rivals[MEAN]).error
        days = (np.array(dates, "M8[D]") - np.datetime64(dates[0])).astype(float)
        page.heading("How early can it be known?")
        page.paragraph(
            "The held-out error when only the flights up to a date are used. Train with that cut-off date to forecast."
        )
        highest = max(guess, *(max(own.values()) for own in errors.values()))
        chart = Chart(days, [0, highest], f"Days after {dates[0]}", "RMSE", size=(460, 300)).line(
            days, [guess] * len(days), label=MEAN
        )
        for colour, (name, own) in zip(COLOURS, errors.items()):
            chart.line(days, list(own.values()), colour, name).points(days, list(own.values()), colour)
        page.charts(chart.svg)
        page.table(["Cut-off date", *errors], ([day, *(own[day] for own in errors.values())] for day in dates))
    lesson = result.samples.lesson
    lesson = lesson.keeping(in_paper) if any(map(in_paper, lesson.names)) else lesson
    transform, names = prepare(lesson.data(lesson.y[:, 0]))
    kept = useful_features(lesson.with_features(transform.apply(lesson.inputs.x), names).data(lesson.y[:, 0]))
    page.heading("Features that the forest keeps")
    page.paragraph(
        f"On all samples, permutation keeps {len(kept)} of {len(names)}: {listing((names[i] for i in kept), 30)}."
    )


def train_yield(table: Table, target: str, *, stage_threshold: float = 1500, **options: Any) -> Trained:
    """A trait with one value per plot is learnt from the season up to `cutoff`; any other flight by flight.

    `stage_threshold` is the thermal time that sets the stage flag. The other options are those of `Task`.
    """
    task = Task(**options)
    indices = of_best_sensor(table, ("multispectral", "hyperspectral"), INDICES.__contains__)
    features = indices + of_kind(table, "height_p95") + [thermal.COLUMN] * (thermal.COLUMN in table) if indices else []
    samples = gather(
        table, [amount(table, target, task.unit)], task, Needs(features=features, smoothed=True, at_harvest=True)
    )
    prepare: Preparing = peaks_of if samples.intake.timeline else partial(_with_flag, stage_threshold)

    def in_paper(name: str) -> bool:
        return bool(task.features) or not name.startswith("height_")

    def prepared(learner: Learner) -> Learner:
        return using(in_paper, lambda data: after(*prepare(data), learner, data))

    def auto(data: Data) -> Fitted:
        return blend(candidates(data) | {"forest on selected indices": prepared(selected_forest)(data)}, data)

    methods = simple_methods("yield") | {
        "auto": each_trait(auto),
        "selected_forest": each_trait(prepared(selected_forest)),
    }
    rivals = _forecasts(samples, prepared(FOREST.on()))
    return train(
        samples, Recipe(methods, ["selected_forest"], PAPER, rivals, section=partial(_section, prepare, in_paper)), task
    )
