"""Thin-plate regression splines (Wood 2003) through many series at once, each as smooth as its GCV score asks."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..messages import InputError
from ..table import Table, group_rows, refuse_duplicates

MAX_RANK, MIN_FLIGHTS = 10, 4
FIRST_LOST = 0.5  # The search starts at the penalty that takes this share of the wiggles away.
STEP = 0.05  # between the logarithms of the penalties that are tried


@lru_cache(256)
def _basis(days: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Functions that are orthonormal over the flights, at those and on every day between, and their roughness."""
    knots, daily = (np.array(each) - days[0] for each in (days, np.arange(days[0], days[-1] + 1)))
    knots, daily = knots / knots[-1], daily / knots[-1]
    values, vectors = np.linalg.eigh(np.abs(knots[:, None] - knots) ** 3)
    largest = np.argsort(-np.abs(values))[:MAX_RANK]
    values, vectors = values[largest], vectors[:, largest]
    free = np.linalg.qr(vectors.T @ np.vander(knots, 2), "complete")[0][:, 2:]

    def design(places: np.ndarray) -> np.ndarray:
        return np.hstack([np.abs(places[:, None] - knots) ** 3 @ vectors @ free, np.vander(places, 2)])

    inverse = np.linalg.inv(np.linalg.qr(design(knots), "r"))
    roughness, turn = np.linalg.eigh(inverse[:-2].T @ (free.T * values @ free) @ inverse[:-2])
    return design(knots) @ inverse @ turn, design(daily) @ inverse @ turn, np.append([0, 0], roughness[2:])


def _downhill(scores: np.ndarray, start: int) -> np.ndarray:
    """The minimum that each row reaches from `start`, as in mgcv. A lower one far off only traces the noise."""
    falling = np.diff(scores, axis=1, append=np.inf) < 0
    below = start - np.hstack([falling[:, start - 1 :: -1], np.ones((len(scores), 1), bool)]).argmax(axis=1)
    return np.where(falling[:, start], start + falling[:, start:].argmin(axis=1), below)


def _fit(days: np.ndarray, values: np.ndarray) -> np.ndarray:
    if len(days) < MIN_FLIGHTS:
        return values @ [np.interp(np.arange(days[0], days[-1] + 1), days, unit) for unit in np.eye(len(days))]
    at_flights, daily, roughness = _basis(tuple(days.tolist()))
    penalties = np.exp(np.arange(-np.log(roughness[-1]) - 7, 7 - np.log(roughness[2]), STEP))
    lost = 1 - 1 / (1 + penalties[:, None] * roughness)
    terms = values @ at_flights
    beyond = ((values - terms @ at_flights.T) ** 2).sum(axis=1, keepdims=True)
    scores = (beyond + terms**2 @ lost.T**2) / (len(days) - len(roughness) + lost.sum(axis=1)) ** 2
    return (terms * (1 - lost[_downhill(scores, int(np.searchsorted(lost[:, 2:].mean(axis=1), FIRST_LOST)))])) @ daily.T


def daily_curves(days: np.ndarray, values: np.ndarray) -> np.ndarray:
    """(series, day) from the first of the rising `days` to the last, for values (series, flight).

    A curve is NaN before its series' first value and after its last. Fewer than four values are joined by lines.
    """
    curves = np.full((len(values), int(days[-1] - days[0]) + 1), np.nan)
    known = np.isfinite(values)
    for rows in group_rows(map(bytes, np.packbits(known, axis=1))).values():
        if len(own := days[known[rows[0]]]):
            span = slice(int(own[0] - days[0]), int(own[-1] - days[0]) + 1)
            curves[rows, span] = _fit(own, values[rows][:, known[rows[0]]])
    return curves


def seasons(table: Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each trial, its flights as day numbers, and the row of each (plot, flight); -1 where there is none."""
    dates, plots = table.dates(), table.text("plot_id")
    if not len(table) or np.isnat(dates).any():
        raise InputError("A season needs a table with a date in every row. Give each flight its date.")
    refuse_duplicates(zip(table.trials(), plots, dates.tolist()), "the table", "Remove the repeats.")
    for trial, rows in group_rows(table.trials()).items():
        days, flight = np.unique(dates[rows].astype(float), return_inverse=True)
        if days[-1] - days[0] > 2 * 366:
            raise InputError(f"The flights of {trial or 'the trial'} span over two years. Name each season as a trial.")
        numbers = {plot: number for number, plot in enumerate(dict.fromkeys(plots[row] for row in rows))}
        places = np.full((len(numbers), len(days)), -1)
        places[[numbers[plots[row]] for row in rows], flight] = rows
        yield days, places


def smoothed(table: Table, x: np.ndarray) -> np.ndarray:
    """Values (row, feature), each replaced by its plot's curve on that day. A gap stays a gap."""
    result = x.copy()
    for days, places in seasons(table):
        for column in range(x.shape[1]):
            curves = daily_curves(days, np.append(x[:, column], np.nan)[places])
            result[places[places >= 0], column] = curves[:, (days - days[0]).astype(int)][places >= 0]
    return np.where(np.isnan(x), np.nan, result)
