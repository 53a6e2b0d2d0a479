"""Applying a saved model to plots."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..engine.features.alike import measure_alike
from ..engine.messages import InputError, count, log
from ..engine.messages import stage as part_of_bar
from ..engine.source import AnySource
from ..engine.table import Table, scatter
from .development import development
from .matching import match
from .model import Model, load_model
from .targets import Stage


class Predicted(NamedTuple):
    output: Table
    verdict: str
    grade: str
    units: str
    """Each trait's, as in 'lai=m²/m²', one to a line."""


def apply_model(model: Model, table: Table, sowing: str = "", stage: str = "", gdd: str = "") -> Table:
    found = match(model, table, sowing, stage, gdd)
    if not found.usable.all():
        log.warning(f"The prediction is NULL in {count((~found.usable).sum(), 'row')} without features.")
    if found.outside.any():
        log.warning(
            f"Unlike the training data, and not to be trusted: {count(found.outside.sum(), 'row')} (see _outside)."
        )
    estimates = model.estimator.estimate(found.inputs)
    columns = model.columns(estimates, found.outside)
    if isinstance(target := model.targets[0], Stage) and np.isfinite(found.inputs.days).all():
        columns |= development(target, target.values(estimates[:, 0]), found.inputs)
    return found.rows.adding({name: scatter(values, found.usable) for name, values in columns.items()})


def measure_for(
    model: Model,
    plots: Table,
    flights: list[AnySource],
    terrain: AnySource | None,
    date: str | None,
    id_field: str = "plot_id",
) -> Table:
    """The flights' features, measured as those were that the model learnt from."""
    ways = {entry: each[0] for entry, each in model.intake.measured_with.items()}
    if not ways:
        raise InputError(
            "This model learnt from columns that FieldTraits did not measure, so it cannot be applied to a flight."
        )
    return measure_alike(plots, flights, ways, model.intake.features, terrain=terrain, date=date, id_field=id_field)


def predict(
    table: Table,
    model: str | Path,
    *,
    flights: list[AnySource] | None = None,
    terrain: AnySource | None = None,
    date: str | None = None,
    id_field: str = "plot_id",
    stage: str = "",
    gdd: str = "",
    sowing: str = "",
) -> Predicted:
    """The table with each trait, its 90% interval and `_outside`; one row per plot for a trait of the whole season.

    A row without features gets NULL. With `flights`, the table holds only the plots, and they are measured first.
    `stage` and `gdd` are columns or constants, for a model that needs them.
    """
    loaded = load_model(model)
    if flights:
        with part_of_bar(0, 0.7):
            table = measure_for(loaded, table, flights, terrain, date, id_field)
    with part_of_bar(0.7 if flights else 0, 1):
        output = apply_model(loaded, table, sowing, stage, gdd)
    verdict = "Trained on simulated data. " * loaded.simulated + loaded.verdict
    return Predicted(output, verdict, loaded.grade, "\n".join(f"{t.name}={t.unit}" for t in loaded.targets))
