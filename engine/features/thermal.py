"""Canopy temperature and water stress."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Unpack

import numpy as np

from ..messages import InputError, count, listing, log
from ..plots.outlines import PlotOptions, Plots, checked_plots
from ..rasters.flight import Flight, read_header
from ..rasters.identity import open_optical, open_single_band, open_thermal
from ..rasters.pixels import pixel_reader, sample
from ..rasters.reader import Pixels
from ..rasters.sampler import Sampler
from ..rasters.temperature import in_celsius
from ..rasters.vegetation import best_index
from ..source import AnySource
from ..table import Table
from .family import Family, describe_mask, measure_flight, plot_mask
from .statistics import Summary

STATISTICS = ("mean", "median", "sd", "min", "p10", "p90", "max")
COLDEST, HOTTEST, BINS = -60, 140, 20_000  # Anything beyond is fill, such as a 0 in kelvin.
WET_SHARE, DRY_SHARE = 0.05, 0.95
Canopy = Callable[[Pixels], np.ndarray]


def with_celsius(flight: Flight, unit: str = "auto") -> Flight:
    position = flight.position("thermal")
    if position is None:
        raise InputError(
            f"'{flight.name}' has no thermal band. A coloured thermal picture holds no temperatures: export the values."
        )
    bands = list(flight.bands)
    if unit != "auto" or bands[position].unit != "celsius":
        bands[position] = in_celsius(flight, bands[position], sample(flight, 8)[position], unit)
    if bands[position].unit != "celsius":
        raise InputError("Raw thermal counts are no temperatures. Calibrate them with Empirical line (empiricalline).")
    return replace(flight, bands=bands)


def find_canopy(
    flight: Flight, plots: Plots, other: AnySource | None, method: str, threshold: float | None, stack: ExitStack
) -> tuple[Canopy | None, dict[str, str]]:
    """What tells the canopy's pixels, and its settings: another raster, or else the flight's own colour bands."""
    if other is None or method == "none":
        if method == "auto" and best_index(flight) is None:
            log.warning(
                "With no canopy mask, the temperatures include any soil in the plots. Give a canopy raster if you "
                "have one."
            )
            method = "none"
        own = plot_mask(flight, plots, method, threshold)
        return (lambda pixels: pixels.leaves(own)) if own else None, {"mask": describe_mask(own)}
    header = read_header(other)
    names = [band.name for band in header.bands]
    if len(names) - names.count("alpha") == 1:
        source, mask = open_single_band(other, "a mask"), None
        if not np.isin(sample(source, 8)[0], (0, 1, 255)).all():
            raise InputError(f"'{source.name}' is no mask of 0 and 1. Give a mask, or the orthomosaic itself.")
    else:
        source = open_optical(other)
        mask = plot_mask(source, plots, method, threshold)
    sampler = Sampler(
        stack.enter_context(pixel_reader(source)),
        lambda values, _: mask(values) if mask else values[0] > 0,
        smooth=False,
    )

    def mostly_leaves(pixels: Pixels) -> np.ndarray:
        """A thermal pixel is large, and soil in it is far warmer, so three of its four quarters must be leaf."""
        columns, rows = pixels.centres()
        across, down = np.array([[-1, 1, -1, 1], [-1, -1, 1, 1]])[..., None] / 4
        quarters = (columns + across).ravel(), (rows + down).ravel()
        return (sampler.at(flight.transform @ quarters, flight.crs).reshape(4, -1) > 0).sum(axis=0) >= 3

    return mostly_leaves, {
        "mask": describe_mask(mask) if mask else "from a mask raster",
        "mask_source": str(Path(source.path).absolute()),
    }


class Thermal(Family):
    kind = "thermal"
    bytes_per_pixel = 4

    def __init__(
        self,
        flight: Flight,
        canopy: tuple[Canopy | None, dict[str, str]],
        air: float | None = None,
        wet: float | None = None,
        dry: float | None = None,
    ) -> None:
        if (wet is None) != (dry is None) or (wet is not None and dry is not None and wet >= dry):
            raise InputError("Give both the wet and the dry reference temperature, the wet one lower, or neither.")
        self.band, self.canopy, self.air, self.references = flight.position("thermal"), canopy[0], air, (wet, dry)
        self.summary, self.names = Summary(STATISTICS), [f"temp_{name}" for name in STATISTICS]
        self.settings = canopy[1] | {"cwsi": "from the flight's canopy" if wet is None else "from references"}
        self.histogram, self.lock = np.zeros(BINS, int), threading.Lock()

    def reduce(self, pixels: Pixels) -> list[np.ndarray]:
        celsius = pixels.values[self.band]
        keep = (celsius > COLDEST) & (celsius < HOTTEST) & (self.canopy(pixels) if self.canopy else True)
        counts = np.histogram(celsius[keep], BINS, (COLDEST, HOTTEST))[0]
        with self.lock:
            self.histogram += counts
        return pixels.split(np.where(keep, celsius, np.nan))

    def finish(self, pieces: list[np.ndarray]) -> np.ndarray:
        return self.summary(np.concatenate(pieces))

    def review(self, columns: dict[str, np.ndarray], plots: Plots, seen: np.ndarray) -> dict[str, np.ndarray]:
        mean, (wet, dry) = columns["temp_mean"], self.references
        if (bare := seen & np.isnan(mean)).any():
            log.warning(
                f"No canopy temperature in {count(bare.sum(), 'plot')}, for lack of leaves or data: "
                f"{listing(plots.ids[bare])}."
            )
        if wet is None or dry is None:
            bins = np.searchsorted(np.cumsum(self.histogram), np.array([WET_SHARE, DRY_SHARE]) * self.histogram.sum())
            wet, dry = (COLDEST + (bins + 0.5) * (HOTTEST - COLDEST) / BINS).tolist()
            log.info(
                f"CWSI runs from {wet:.1f} to {dry:.1f} °C, this flight's own 5th and 95th percentiles, so it ranks "
                "plots only within it."
            )
        columns["temp_cwsi"] = (mean - wet) / ((dry - wet) or np.nan)
        return columns if self.air is None else columns | {"temp_minus_air": mean - self.air}


def thermal_features(
    raster: AnySource,
    plots: Table,
    *,
    canopy: AnySource | None = None,
    mask: str = "auto",
    threshold: float | None = None,
    thermal_unit: str = "auto",
    air_temperature: float | None = None,
    wet_reference: float | None = None,
    dry_reference: float | None = None,
    **options: Unpack[PlotOptions],
) -> Table:
    """Canopy temperature in °C, and the crop water stress index. `canopy` is an orthomosaic or a mask, on any grid."""
    flight, checked = with_celsius(open_thermal(raster), thermal_unit), checked_plots(plots, **options)
    with ExitStack() as stack:
        leaves = find_canopy(flight, checked, canopy, mask, threshold, stack)
        family = Thermal(flight, leaves, air_temperature, wet_reference, dry_reference)
        return measure_flight(flight, checked, [family], options.get("date"))
