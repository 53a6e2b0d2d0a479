"""Training: validate a method, fit it to all samples, and write the model file and its report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..engine.features import provenance
from ..engine.messages import InputError, listing, log, stage
from ..engine.page import Page
from ..engine.table import Table, objects
from ..resources import catalogue
from . import storage
from .estimators import Mixture, each_trait
from .importance import shuffles
from .learners.methods import learners
from .lesson import Method
from .model import SIMULATED, Model
from .reports.training import training_report
from .retrieval import Retrieval
from .samples import Needs, Samples, Task, gather
from .traits import any_trait
from .uncertainty import Domain
from .validation import Probe, Rival, Validation, validate
from .verdict import of_model

SHUFFLES, MOST_FEATURES_SHUFFLED = 5, 20


class Trained(NamedTuple):
    output: Table
    """Each sample's held-out prediction and fold."""
    r2: float
    """Of the first trait, like `rmse` and `accuracy`."""
    rmse: float
    accuracy: float
    verdict: str
    grade: str


@dataclass(frozen=True)
class Recipe:
    methods: Mapping[str, Method]
    compared: Sequence[str] = ()
    """The methods that the report shows beside the chosen one, unless the user names others."""
    paper: str = ""
    rivals: Mapping[str, Rival] = field(default_factory=dict)
    probes: Mapping[object, Probe] = field(default_factory=dict)
    section: Callable[[Page, Validation], None] | None = None
    """Adds what is particular to the recipe to the report."""
    retrieval: Retrieval | None = None


def method_name(method: str) -> str:
    return catalogue("methods")[method]["name"]


def simple_methods(recipe: str) -> dict[str, Method]:
    """Those that a recipe offers among the methods that suit any trait."""
    return {
        name: each_trait(learner)
        for name, learner in learners().items()
        if recipe in catalogue("methods")[name]["recipes"].split()
    }


def train(samples: Samples, recipe: Recipe, task: Task) -> Trained:
    if unknown := {task.method, *task.compare} - set(recipe.methods):
        raise InputError(
            f"There is no method called {listing(unknown)}. The methods are: {listing(recipe.methods, None)}."
        )
    lesson, intake = samples.lesson, samples.intake
    if task.break_down:
        samples.rows.text(task.break_down)  # A wrong name is refused now, and not after the training.
    log.info(f"{len(lesson.y):,} samples, held out by {samples.grouped_by}. Features: {listing(intake.features)}.")
    rivals: dict[str, Rival] = {}
    probes: dict[object, Probe] = {}
    if task.report:
        compared = [name for name in task.compare or recipe.compared if name != task.method]
        rivals = {**{method_name(name): (recipe.methods[name], lesson) for name in compared}, **recipe.rivals}
        probes = {
            **shuffles(intake, SHUFFLES, task.seed, 0 if intake.pictures else MOST_FEATURES_SHUFFLED),
            **recipe.probes,
        }
    with stage(0.03, 0.97):
        result = validate(recipe.methods[task.method], samples, rivals, probes)
    scores, verdict = [result.outcome(trait).scores() for trait in range(len(lesson.targets))], of_model(result)
    model = Model(
        targets=[target.calibrated(lesson.y[:, i], result.estimates[:, i]) for i, target in enumerate(lesson.targets)],
        method=task.method,
        intake=intake,
        estimator=result.estimator.pruned() if isinstance(result.estimator, Mixture) else result.estimator,
        domain=Domain.fit(lesson.data(np.zeros(len(lesson.y)))),
        samples=len(lesson.y),
        scores={t.name: {k: v if v == v else None for k, v in own.items()} for t, own in zip(lesson.targets, scores)},
        verdict=verdict.words,
        grade=verdict.grade,
        retrieval=recipe.retrieval,
    )
    (log.info if verdict.grade == "good" else log.warning)(verdict.words)
    if model.simulated:
        log.warning(SIMULATED)
    storage.save(model, task.model)
    if task.report:
        training_report(model, result, task.break_down, recipe.section, recipe.paper).save(task.report)
    rows = samples.rows.without(provenance.COLUMN, *provenance.feature_entries(samples.rows))
    output = rows.adding({"fold": objects((result.folds + 1).tolist()), **model.columns(result.estimates)})
    return Trained(
        output, scores[0].get("r2", np.nan), scores[0].get("rmse", np.nan), scores[0].get("accuracy", np.nan), *verdict
    )


def train_model(table: Table, target: str, *, kind: str = "auto", **options: Any) -> Trained:
    """Learn any trait. `kind` is 'number', 'classes' or 'auto', and the options are those of `Task`."""
    task = Task(**options)
    return train(
        gather(table, [any_trait(table, target, kind, task.unit)], task, Needs()), Recipe(simple_methods("model")), task
    )
