"""Training a model for any trait."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..engine.features import provenance
from ..engine.messages import InputError, listing, log
from ..engine.sheets.sheet import column_name
from ..engine.table import Table, objects
from . import storage
from .methods import METHODS
from .model import SIMULATED, Model
from .report import training_report
from .samples import gather
from .scores import all_scores
from .uncertainty import Domain, Intervals
from .validation import validate, verdict


class Trained(NamedTuple):
    output: Table
    """Each sample's held-out prediction and fold."""
    r2: float
    rmse: float
    verdict: str


def train_model(
    table: Table,
    target: str,
    *,
    model: str | Path,
    report: str | Path | None = None,
    features: Sequence[str] = (),
    method: str = "auto",
    group: str = "",
    unit: str = "",
    sowing: str = "",
    seed: int = 0,
) -> Trained:
    """Validate a method on grouped folds, fit it to all samples, and write the model file and its report."""
    if method not in METHODS:
        raise InputError(f"There is no method called '{method}'. The methods are: {listing(METHODS, None)}.")
    samples = gather(table, target, features, group, sowing, seed)
    log.info(
        f"{len(samples.data.y):,} samples, held out by {samples.grouped_by}. Features: {listing(samples.features)}."
    )
    result = validate(METHODS[method], samples)
    scores = all_scores(samples.data.y, result.predicted)
    words, grade = verdict(samples, result, unit)
    trained = Model(
        trait=column_name(target),
        unit=unit,
        method=method,
        features=samples.features,
        measured_with=samples.measured_with,
        timeline=samples.timeline,
        predictor=result.predictor,
        intervals=Intervals.fit(samples.data.y, result.predicted),
        domain=Domain.fit(samples.data),
        samples=len(samples.data.y),
        scores={name: value if value == value else None for name, value in scores.items()},
        verdict=words,
        grade=grade,
    )
    (log.info if grade == "good" else log.warning)(words)
    if trained.simulated:
        log.warning(SIMULATED)
    storage.save(trained, model)
    if report:
        training_report(trained, samples, result).save(report)
    rows = samples.rows.without(provenance.COLUMN, *provenance.feature_entries(samples.rows))
    output = rows.adding({"fold": objects((result.folds + 1).tolist()), **trained.columns(result.predicted)})
    return Trained(output, scores["r2"], scores["rmse"], words)
