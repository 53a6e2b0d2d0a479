"""From a table to the samples that a model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..engine.features import provenance
from ..engine.messages import InputError, count, listing, log
from ..engine.table import Table, group_rows, refuse_duplicates
from ..resources import catalogue
from .folds import FOLDS, Data
from .settings import Measured, check_consistent, ways_measured
from .timeline import Timeline, one_row_per_plot

MIN_SAMPLES = 10
GENOTYPE_NAMES = ("genotype", "geno", "gen", "hybrid", "variety", "cultivar", "accession", "sorte")


@dataclass(frozen=True)
class Samples:
    data: Data
    rows: Table
    """One row for each sample."""
    features: list[str]
    timeline: Timeline | None
    grouped_by: str
    measured_with: Measured


def default_features(table: Table) -> list[str]:
    """All that FieldTraits measured. Of raw counts, only ratios: their level changes with the light of each flight."""
    entries = provenance.feature_entries(table)
    if not entries:
        raise InputError(
            "The table holds no features from FieldTraits. Choose the columns to learn from under Features (FEATURES)."
        )
    ways = ways_measured(table, list(entries))
    levels = ("band_", *(f"vi_{name}" for name, index in catalogue("indices").items() if index["needs"] == "level"))
    raw = {entry for entry in ways if any(way.get("units") == "counts" and "pixel_size" in way for way in ways[entry])}
    chosen = [n for n, entry in entries.items() if entry not in raw or not n.startswith(levels) or "chromatic" in n]
    return chosen + [name for name in table.columns if name == "season_gdd"]


def feature_matrix(table: Table, features: Sequence[str]) -> np.ndarray:
    x = np.column_stack([table.numbers(name) for name in features])
    return np.where(np.isfinite(x), x, np.nan)


def has_features(x: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """The rows that a flight saw. Thermal time and the user's own columns are there for plots off the image too."""
    seen = np.array([provenance.kind_of(name.partition("@")[0]) is not None for name in names])
    return np.isfinite(x[:, seen] if seen.any() else x).any(axis=1)


def gather(table: Table, target: str, features: Sequence[str], group: str, sowing: str, seed: int) -> Samples:
    y = table.numbers(target)
    features = [table.find(name) or name for name in features] or [
        n for n in default_features(table) if n != table.find(target)
    ]
    if table.find(target) in features:
        raise InputError(f"'{target}' is the trait, so it cannot also be a feature.")
    table, y = table.take(np.flatnonzero(np.isfinite(y))), y[np.isfinite(y)]
    x = feature_matrix(table, features)
    features, x = (
        [name for name, kept in zip(features, np.isfinite(x).any(axis=0)) if kept],
        x[:, np.isfinite(x).any(axis=0)],
    )
    if not features:
        raise InputError(f"No row has both a value of '{target}' and features.")
    ways = ways_measured(table.take(np.flatnonzero(has_features(x, features))), features)
    check_consistent(ways)

    timeline, names = None, features
    if "plot_id" in table and "date" in table:
        refuse_duplicates(
            zip(table.trials(), table.text("plot_id"), table.dates().tolist()), "the table", "Remove the repeats."
        )
        plots = list(group_rows(table.plot_keys()).values())
        if 2 * sum(len(rows) > 1 for rows in plots) > len(plots) and all(np.ptp(y[rows]) == 0 for rows in plots):
            timeline = Timeline.fit(table, sowing)
            log.info(
                f"'{target}' is the same on all of a plot's dates, so it is learnt from "
                f"{count(len(timeline.dates), 'flight')} side by side."
            )
            x, y, table = timeline.spread(table, x, sowing), y[[rows[0] for rows in plots]], one_row_per_plot(table)
            names = [f"{name}@{day}" for day in timeline.dates for name in features]

    usable = np.flatnonzero(has_features(x, names))
    if len(usable) < len(x):
        log.warning(
            f"{count(len(x) - len(usable), 'sample')} of '{target}' cannot be used, since they have no features."
        )
    table, x, y = table.take(usable), x[usable], y[usable]
    if len(y) < MIN_SAMPLES:
        raise InputError(
            f"Too few samples: {len(y)} have both '{target}' and features, and a model needs at least {MIN_SAMPLES}."
        )
    if not np.ptp(y):
        raise InputError(f"'{target}' is {y[0]:g} in every sample, so there is nothing to learn.")
    report_gaps(x, names)
    groups, grouped_by = _groups(table, group, timeline is not None)
    return Samples(Data(x, y, groups, names, seed), table, features, timeline, grouped_by, ways)


def report_gaps(x: np.ndarray, names: Sequence[str]) -> None:
    if (gaps := np.isnan(x)).any():
        lacking = listing((name for name, lacks in zip(names, gaps.any(axis=0)) if lacks), 5)
        log.warning(
            f"Missing features are filled with their training mean in {count(gaps.any(axis=1).sum(), 'row')}: "
            f"{lacking}."
        )


def _groups(table: Table, column: str, whole_season: bool) -> tuple[np.ndarray, str]:
    """The groups, and what to call one. A row without a value in the column is grouped by its plot."""
    plots: Sequence[object] = table.plot_keys() if "plot_id" in table else range(len(table))
    if whole_season and not column:
        column = next((name for name in GENOTYPE_NAMES if name in table and len(set(table.text(name))) >= FOLDS), "")
    keys = [value or plot for value, plot in zip(table.text(column), plots)] if column else plots
    numbers = {key: number for number, key in enumerate(sorted(set(keys), key=str))}
    name = column or ("plot" if "plot_id" in table else "row")
    if len(numbers) < 2:
        raise InputError(
            f"All samples have the same {name}, so none can be held out. Choose another column to hold out by."
        )
    return np.array([numbers[key] for key in keys]), name
