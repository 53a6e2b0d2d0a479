"""Texture of each plot: in a moving window per band, or over the whole plot in grey."""

from typing import Unpack

import numpy as np

from ..messages import InputError, count, listing, log
from ..plots.outlines import PlotOptions, Plots, checked_plots
from ..rasters.flight import Flight
from ..rasters.identity import holds_reflectance, open_optical
from ..rasters.reader import Pixels
from ..rasters.runs import paint
from ..rasters.vegetation import VegetationMask
from ..source import AnySource
from ..table import Table
from .cooccurrence import ANGLES, PLOT_MEASURES, WINDOW_MEASURES, plot_measures, window_measures
from .family import Family, describe_mask, measure_flight, plot_mask
from .greylevels import OUTSIDE, GreyLevels

USUAL_MASKS = {"window": "none", "plot": "auto"}


class Texture(Family):
    def __init__(
        self, flight: Flight, mode: str, mask: VegetationMask | None, ranges: str = "", window: int = 4
    ) -> None:
        self.flight, self.mask, self.window = flight, mask, window if mode == "window" else 0
        self.levels = GreyLevels(flight, mode == "plot", ranges)
        self.kind = "window" if self.window else "glcm"
        if self.window:
            self.names = [f"tex_{band}_{measure}" for band in self.levels.ranges for measure in WINDOW_MEASURES]
        else:
            self.names = [f"glcm_{measure}_{angle}" for measure in PLOT_MEASURES for angle in ANGLES]
        self.bytes_per_pixel = len(self.levels.ranges)
        self.settings = {
            "units": "reflectance" if holds_reflectance(flight) else "counts",
            "mask": describe_mask(mask),
            "grey_range": ", ".join(f"{name}={low:g}-{high:g}" for name, (low, high) in self.levels.ranges.items()),
            **({"window": window} if self.window else {}),
        }

    def reduce(self, pixels: Pixels) -> list[tuple[np.ndarray, np.ndarray]]:
        return pixels.split_with_runs(
            self.levels(pixels.values, pixels.leaves(self.mask) if self.mask else pixels.valid)
        )

    def finish(self, pieces: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        images = paint(pieces, OUTSIDE)
        return np.concatenate(
            [window_measures(image, self.window) if self.window else plot_measures(image) for image in images]
        )

    def review(self, columns: dict[str, np.ndarray], plots: Plots, seen: np.ndarray) -> dict[str, np.ndarray]:
        self.levels.report()
        if (blank := seen & np.isnan(columns[self.names[0]])).any():
            log.warning(
                f"Too few pixels{' of vegetation' if self.mask else ''} for texture in {count(blank.sum(), 'plot')}: "
                f"{listing(plots.ids[blank])}."
            )
        return columns


def texture_features(
    raster: AnySource,
    plots: Table,
    *,
    mode: str = "window",
    mask: str = "by_mode",
    threshold: float | None = None,
    ranges: str = "",
    window: int = 4,
    **options: Unpack[PlotOptions],
) -> Table:
    """Co-occurrence texture on 64 grey levels.

    'window' gives eight measures per band, averaged over a moving window, of all pixels by default. 'plot' gives five
    measures at four angles from the plot's whole grey image, of vegetation by default. `ranges` is like 'nir=0-0.8'.
    """
    if mode not in USUAL_MASKS or not 2 <= window <= 31:
        raise InputError("The mode is 'window' or 'plot', and a window is from 2 to 31 pixels wide.")
    flight, checked = open_optical(raster), checked_plots(plots, **options)
    leaves = plot_mask(flight, checked, USUAL_MASKS[mode] if mask == "by_mode" else mask, threshold)
    return measure_flight(flight, checked, [Texture(flight, mode, leaves, ranges, window)], options.get("date"))
