"""Feature families of a raster, measured together in one pass."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..messages import InputError, listing, stage
from ..plots.outlines import Plots
from ..rasters.flight import Flight
from ..rasters.identity import camera_kind
from ..rasters.reader import Pixels, measure_plots
from ..rasters.runs import Outlines
from ..rasters.vegetation import VegetationMask, otsu_histogram, vegetation_mask
from ..table import Table
from .assembly import feature_table, flight_date

MAX_HELD_BYTES = 256 * 2**20


class Family:
    """Features that are measured alike. See `reader.Measure` for `reduce` and `finish`."""

    kind: str
    names: list[str]
    """What `finish` returns, in order."""
    settings: dict[str, Any]
    """Everything that changes what the features mean."""
    bytes_per_pixel = 0
    """The memory that a plot takes until it is finished; 0 where sums are enough."""

    def reduce(self, pixels: Pixels) -> Sequence[Any] | np.ndarray:
        raise NotImplementedError

    def finish(self, pieces: list[Any]) -> np.ndarray:
        raise NotImplementedError

    def review(self, columns: dict[str, np.ndarray], plots: Plots, seen: np.ndarray) -> dict[str, np.ndarray]:
        """The last word on the columns, with all plots in view. `seen` marks those that had data."""
        return columns


class _Histogram:
    def __init__(self, mask: VegetationMask) -> None:
        self.mask = mask

    def reduce(self, pixels: Pixels) -> list[np.ndarray]:
        return [otsu_histogram(index) for index in pixels.split(self.mask.index(pixels.values))]

    def finish(self, pieces: list[np.ndarray]) -> np.ndarray:
        return np.add.reduce(pieces).astype(np.int32)


def plot_mask(flight: Flight, plots: Plots, method: str, threshold: float | None) -> VegetationMask | None:
    """The chosen vegetation mask. Otsu's threshold comes from the plots' pixels, which takes a pass of its own."""

    def histograms(mask: VegetationMask) -> list[np.ndarray]:
        with stage(0, 0):
            (found,), _ = measure_plots(flight, Outlines(plots.shapes, plots.table.crs, flight), [_Histogram(mask)])
        return [counts for counts in found if counts is not None]

    return vegetation_mask(flight, method, threshold, histograms)


def describe_mask(mask: VegetationMask | None) -> str:
    return mask.description if mask else "none"


def measure_flight(
    flight: Flight, plots: Plots, families: Sequence[Family], date: str | None, sensor: str = "", source: str = ""
) -> Table:
    """The feature table of one raster, read once for all its families."""
    day = flight_date(date, flight.date, flight.name)
    outlines = Outlines(plots.shapes, plots.table.crs, flight)
    if held := sum(family.bytes_per_pixel for family in families):
        sizes = (outlines.boxes[:, 2:] - outlines.boxes[:, :2]).prod(axis=1)
        if (huge := sizes * held > MAX_HELD_BYTES).any():
            raise InputError(
                f"Plot {listing(plots.ids[huge])} spans more than {MAX_HELD_BYTES // held / 1e6:.0f} million pixels, "
                "the limit for these features. Divide it into smaller plots."
            )
    results, valid_share = measure_plots(flight, outlines, families)
    common = {
        "source": source or str(Path(flight.path).absolute()),
        "sensor": sensor or camera_kind(flight),
        "pixel_size": float(f"{flight.pixel_size:.4g}"),
        "buffer": plots.buffer,
        **({"simulated": True} if flight.simulated else {}),
    }
    features: dict[str, np.ndarray] = {}
    for family, rows in zip(families, results):
        empty = np.full(len(family.names), np.nan)
        matrix = np.array([empty if row is None else row for row in rows])
        features |= family.review(dict(zip(family.names, matrix.T)), plots, valid_share > 0)
    settings = {family.kind: common | family.settings for family in families}
    return feature_table(plots, flight.name, day, features, valid_share, settings)
