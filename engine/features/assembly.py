"""The feature table: one row per trial, plot and date."""

import datetime as dt
from collections.abc import Mapping

import numpy as np

from ..messages import InputError, count, listing, log
from ..plots.outlines import Plots
from ..source import parse_day
from ..table import Table, objects
from . import provenance

PARTLY_COVERED = 0.9


def flight_date(given: str | None, found: dt.date | None, name: str) -> dt.date | None:
    if given:
        return parse_day(given)
    if found:
        log.info(f"'{name}' was flown on {found}, going by its metadata or its name.")
    else:
        log.warning(f"No date was found for '{name}'. Enter one if you will combine it with other flights.")
    return found


def feature_table(
    plots: Plots,
    name: str,
    date: dt.date | None,
    features: Mapping[str, np.ndarray],
    valid_share: np.ndarray,
    settings: provenance.Settings,
) -> Table:
    """The plots' keys and attributes, then the features. Plots without data keep their row, with NULL features."""
    report_coverage(plots, name, valid_share, "their features are NULL")
    table = plots.table
    if provenance.COLUMN in table:
        log.info("The plots already hold features, which are left out here. Combine features joins the two tables.")
        table = table.without("date", "valid_share", provenance.COLUMN, *provenance.feature_entries(table))
    for clash in [own for own in ("date", "valid_share", *features) if own in table]:
        log.warning(f"The plots' own column '{clash}' is kept as 'plot_{clash}'.")
        table = table.adding({f"plot_{clash}": table[clash]})
    keys = {"trial": table["trial"], "plot_id": table["plot_id"], "date": np.full(len(table), date, "datetime64[D]")}
    measured = {column: np.where(valid_share > 0, values, np.nan) for column, values in features.items()}
    record = objects([provenance.encode(settings)] * len(table))
    result = table.adding(keys, first=True).adding({"valid_share": valid_share, **measured, provenance.COLUMN: record})
    return provenance.excluding(result, table.without(*features).columns)


def report_coverage(plots: Plots, name: str, valid_share: np.ndarray, consequence: str) -> None:
    empty = valid_share == 0
    if empty.all():
        raise InputError(
            f"All plots lie outside '{name}', or where it has no data. Check that both show the same field, "
            "and that each has its right coordinate system (CRS)."
        )
    if empty.any():
        log.warning(
            f"{empty.sum():,} of {count(len(empty), 'plot')} lie outside '{name}' or have no data there, "
            f"so {consequence}: {listing(plots.ids[empty])}."
        )
    if (partly := ~empty & (valid_share < PARTLY_COVERED)).any():
        log.warning(
            f"'{name}' covers under {PARTLY_COVERED:.0%} of {count(partly.sum(), 'plot')} "
            f"(see valid_share): {listing(plots.ids[partly])}."
        )
