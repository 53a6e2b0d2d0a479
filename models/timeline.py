"""One row per plot, with its dates side by side, for traits of the whole season."""

from dataclasses import dataclass

import numpy as np

from ..engine.features import provenance
from ..engine.messages import InputError, listing, log
from ..engine.source import parse_day
from ..engine.table import Table, group_rows, is_null
from .storage import Stored

# Each clock's name in messages, and how far a flight may be from the time that it stands for.
CLOCKS = {"sowing": ("days after sowing", 8), "gdd": ("degree-days", 110), "calendar": ("day of the year", 8)}


def choose_clock(table: Table, sowing: str) -> str:
    return "sowing" if sowing else "gdd" if "season_gdd" in table else "calendar"


def season_times(table: Table, clock: str, sowing: str = "") -> np.ndarray:
    """Each row's time in its own season. The calendar runs on past the new year."""
    if clock == "gdd":
        return table.numbers("season_gdd")
    dates = table.dates()
    if clock == "sowing":
        start = table.dates(sowing) if sowing in table else np.full(len(table), parse_day(sowing), "datetime64[D]")
    else:
        start = dates.copy()
        for rows in group_rows(table.trials()).values():
            start[rows] = np.fmin.reduce(dates[rows]).astype("datetime64[Y]") - np.timedelta64(1, "D")
    return (dates - start) / np.timedelta64(1, "D")


def one_row_per_plot(table: Table) -> Table:
    """Each plot's first row, with only the columns that never change within a plot."""
    groups = list(group_rows(table.plot_keys()).values())
    first = np.empty(len(table), int)
    for rows in groups:
        first[rows] = rows[0]
    own = table.without("date", "valid_share", provenance.COLUMN, *provenance.feature_entries(table))
    changing = [
        name for name, c in own.columns.items() if not ((c == c[first]) | (is_null(c) & is_null(c[first]))).all()
    ]
    return own.without(*changing).take([rows[0] for rows in groups])


@dataclass
class Timeline(Stored):
    """The flights that a model learnt from, as times on each clock that its table offered."""

    times: dict[str, list[float]]
    dates: list[str]

    @classmethod
    def fit(cls, table: Table, sowing: str) -> "Timeline":
        """The flights of the trial that has most, as far as every other trial was flown too."""
        dates, trials = table.dates(), group_rows(table.trials())
        if np.isnat(dates).any():
            raise InputError(
                "Some rows have no date, so the flights cannot be put side by side. Give each flight its date."
            )
        leading = np.array(max(trials.values(), key=lambda rows: len(set(dates[rows].tolist()))))
        flights = [leading[dates[leading] == day] for day in np.unique(dates[leading])]
        clock = choose_clock(table, sowing)
        times = {name: season_times(table, name, sowing) for name in {clock, choose_clock(table, ""), "calendar"}}
        if np.isnan(times[clock]).any():
            raise InputError(f"Some rows lack what is needed to count {CLOCKS[clock][0]}.")
        slots = {name: np.array([np.median(own[rows]) for rows in flights]) for name, own in sorted(times.items())}
        shared = np.all([_reached(slots[clock], times[clock][rows], clock) for rows in trials.values()], axis=0)
        if not shared.any():
            raise InputError("The trials share no time of the season. Give their sowing dates, or add thermal time.")
        if not shared.all():
            log.warning(
                "Not every trial has a flight like these, so they are not used: "
                f"{listing(np.unique(dates[leading])[~shared])}."
            )
        return cls(
            {name: own[shared].tolist() for name, own in slots.items()},
            [str(d) for d in np.unique(dates[leading])[shared]],
        )

    def spread(self, table: Table, x: np.ndarray, sowing: str) -> np.ndarray:
        """(plot, flight × feature) from (row, feature). A time between two flights is interpolated."""
        offered = ("sowing" if sowing else "", choose_clock(table, ""), "calendar")
        clock = next(name for name in offered if name in self.times)
        slots, times, dates = np.array(self.times[clock]), season_times(table, clock, sowing), table.dates()
        if clock == "calendar" and (sowing or len(self.times) > 1):
            log.warning(
                "The flights are matched by the calendar. The model and this table share no sowing date or thermal "
                "time."
            )
        own_season = set()
        for trial, rows in group_rows(table.trials()).items():
            flown = {str(day) for day in dates[rows].tolist()}
            if (
                flown >= set(self.dates)
                and abs(np.median(times[rows][dates[rows] == np.datetime64(self.dates[0])]) - slots[0]) < 1
            ):
                own_season.add(trial)
            elif not (reached := _reached(slots, times[rows], clock)).all():
                raise InputError(
                    f"The model needs a flight at {listing(f'{slot:.0f}' for slot in slots[~reached])} "
                    f"({CLOCKS[clock][0]}), but {trial or 'this trial'} was flown at "
                    f"{listing(f'{t:.0f}' for t in np.unique(times[rows].round()))}. Add the missing flights, or "
                    "train a model on the flights that both seasons have."
                )
            else:
                log.info(
                    f"{trial or 'The trial'}: flights at "
                    f"{listing((f'{t:.0f}' for t in np.unique(times[rows].round())), 20)} ({CLOCKS[clock][0]}) are "
                    f"interpolated to the model's at {listing((f'{slot:.0f}' for slot in slots), 20)}."
                )
        plots, wanted = group_rows(table.plot_keys()), np.array(self.dates, "datetime64[D]").astype(float)
        wide = np.empty((len(plots), len(slots), x.shape[1]))
        for plot, ((trial, _), rows) in enumerate(plots.items()):
            same = trial in own_season
            wide[plot] = (
                _at(wanted, dates[rows].astype(float), x[rows], 0)
                if same
                else _at(slots, times[rows], x[rows], CLOCKS[clock][1])
            )
        return wide.reshape(len(plots), -1)


def _reached(slots: np.ndarray, times: np.ndarray, clock: str) -> np.ndarray:
    return (np.abs(slots[:, None] - np.unique(times)) <= CLOCKS[clock][1]).any(axis=1)


def _at(slots: np.ndarray, times: np.ndarray, values: np.ndarray, reach: float) -> np.ndarray:
    """One plot's values at the slots; NaN where no flight is within reach.

    A flight beyond the reach of the last slot is never used, so a forecast does not change as the season goes on.
    """
    order = np.flatnonzero(times <= slots[-1] + reach)
    order = order[np.argsort(times[order])]
    if not len(order):
        return np.full((len(slots), values.shape[1]), np.nan)
    position = np.interp(slots, times[order], np.arange(len(order)))
    before, after = values[order[np.floor(position).astype(int)]], values[order[np.ceil(position).astype(int)]]
    near = np.abs(slots[:, None] - times[order]).min(axis=1) <= reach
    return np.where(near[:, None], before + (position % 1)[:, None] * (after - before), np.nan)
