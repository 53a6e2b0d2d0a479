"""Applying a saved model to a feature table."""

from pathlib import Path

import numpy as np

from ..engine.messages import InputError, count, listing, log
from ..engine.table import Table, pick
from .model import SIMULATED, Model, load_model
from .samples import feature_matrix, has_features, report_gaps
from .settings import check_matching, ways_measured
from .timeline import one_row_per_plot

MOST_MISSING = 0.5


def model_input(model: Model, table: Table, sowing: str = "") -> tuple[Table, np.ndarray]:
    """The rows to predict, and their features as the model takes them. Refuses features that do not fit it."""
    if not len(table):
        raise InputError("The table is empty.")
    if missing := [name for name in model.features if name not in table or np.isnan(table.numbers(name)).all()]:
        raise InputError(
            f"The model needs {count(len(missing), 'feature')} that the table lacks: {listing(missing)}. "
            "Measure the flight with the same sensor and algorithms as for the model's training."
        )
    x = feature_matrix(table, model.features)
    seen = table.take(np.flatnonzero(has_features(x, model.features)))
    check_matching(model.measured_with, ways_measured(seen, model.features))
    return (one_row_per_plot(table), model.timeline.spread(table, x, sowing)) if model.timeline else (table, x)


def predict(table: Table, model: str | Path, *, sowing: str = "") -> Table:
    """The table with the trait, its 90% interval and `_outside`; one row per plot for a trait of the whole season.

    A row without features gets NULL.
    """
    loaded = load_model(model)
    (log.info if loaded.grade == "good" else log.warning)(loaded.verdict)
    if loaded.simulated:
        log.warning(SIMULATED)
    rows, x = model_input(loaded, table, sowing)
    usable = has_features(x, loaded.names)
    if not usable.all():
        log.warning(f"The prediction is NULL in {count((~usable).sum(), 'row')} without features.")
    x = x[usable]
    report_gaps(x, loaded.names)
    outside = loaded.domain.outside(x) | (np.isnan(x).mean(axis=1) > MOST_MISSING)
    if outside.any():
        log.warning(
            f"Unlike the training data, and not to be trusted: {count(outside.sum(), 'row')} (see "
            f"pred_{loaded.trait}_outside)."
        )
    places = np.where(usable, np.cumsum(usable) - 1, -1)
    return rows.adding(
        {name: pick(values, places) for name, values in loaded.columns(loaded.predictor.predict(x), outside).items()}
    )
