"""Band means, plot spectra, vegetation indices and cover."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from ..kernel import kernel
from ..messages import InputError, count, listing, log
from ..plots.outlines import PlotOptions, Plots, checked_plots
from ..rasters.bands import column_names, is_cube
from ..rasters.flight import Flight
from ..rasters.identity import camera_kind, check_band_order, describe_bands, holds_reflectance, open_optical
from ..rasters.indices import choose_indices, compile_formulas, parse_custom
from ..rasters.reader import Pixels
from ..rasters.vegetation import VegetationMask, best_index, vegetation_mask
from ..source import AnySource
from ..table import Table
from .family import Family, describe_mask, measure_flight, plot_mask
from .smoothing import savitzky_golay
from .statistics import Summary

STATISTICS = ("sd", "min", "p10", "median", "p90", "max")


@kernel("f8[:,:,::1](f4[:,::1], i8[::1], i8[::1], b1[::1])")
def _band_totals(values: np.ndarray, bands: np.ndarray, starts: np.ndarray, keep: np.ndarray) -> np.ndarray:
    """Per plot, the sum and the number of each band's values among the kept pixels."""
    totals = np.zeros((len(starts) - 1, 2, len(bands)))
    for i, band in enumerate(bands):
        for plot in range(len(totals)):
            line, kept = values[band, starts[plot] : starts[plot + 1]], keep[starts[plot] : starts[plot + 1]]
            total, found = np.float64(0), 0
            for x in range(len(line)):
                good = kept[x] & (line[x] == line[x])
                total += line[x] if good else np.float32(0)
                found += good
            totals[plot, 0, i], totals[plot, 1, i] = total, found
    return totals


class Spectral(Family):
    kind = "spectral"

    def __init__(
        self,
        flight: Flight,
        indices: Sequence[str] = (),
        formulas: str = "",
        mask: VegetationMask | None = None,
        statistics: Sequence[str] = (),
        smoothing: float = 0,
    ) -> None:
        if unknown := set(statistics) - set(STATISTICS):
            raise InputError(f"There is no statistic called {listing(unknown)}. Choose from: {listing(STATISTICS)}.")
        if statistics and is_cube(flight.bands):
            raise InputError("A hyperspectral cube gets only the mean of each band. Leave the further statistics out.")
        self.flight, self.mask, self.smoothing = flight, mask, smoothing if is_cube(flight.bands) else 0
        self.cover = mask or (vegetation_mask(flight, "auto") if best_index(flight) else None)
        self.columns = column_names(flight.bands)
        self.bands = np.array(list(self.columns))
        chosen = choose_indices(flight.bands, holds_reflectance(flight), indices, formulas)
        self.formulas, self.summary = compile_formulas(chosen.values(), flight.bands), Summary(statistics)
        self.bytes_per_pixel = 4 * len(self.bands) if statistics else 0
        self.names = [*self.columns.values(), *(f"vi_{name}" for name in chosen), "vi_cover"]
        self.names += [f"{column}_{name}" for column in self.columns.values() for name in statistics]
        self.settings = {
            "units": "reflectance" if holds_reflectance(flight) else "counts",
            "mask": describe_mask(mask),
            "cover": describe_mask(self.cover),
            **({"smoothing": smoothing} if self.smoothing else {}),
            **({"formulas": parse_custom(formulas)} if formulas.strip() else {}),
        }
        log.info(f"'{flight.name}': {describe_bands(flight)}; values are {self.settings['units']}.")
        if not holds_reflectance(flight) and camera_kind(flight) != "rgb":
            log.warning(
                f"'{flight.name}' holds raw counts, so indices that need reflectance are left out and the others "
                "differ from their calibrated values. Give its scale in Prepare flight, or calibrate it with "
                "Empirical line."
            )

    def reduce(self, pixels: Pixels) -> list[tuple[np.ndarray, np.ndarray | None]]:
        values, starts = pixels.values, pixels.starts
        leaves = pixels.leaves(self.cover) if self.cover else np.zeros_like(pixels.valid)
        keep = leaves if self.mask else pixels.valid
        totals = [
            _band_totals(values, self.bands, starts, keep),
            self.formulas.totals(values, starts, keep),
            _band_totals(leaves[None].astype(np.float32), np.zeros(1, np.int64), starts, pixels.valid),
        ]
        held = pixels.split(np.where(keep, values[self.bands], np.nan)) if self.summary.names else [None] * len(starts)
        return list(zip(np.concatenate(totals, axis=2), held))

    def finish(self, pieces: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
        sums, counts = sum((piece[0] for piece in pieces[1:]), pieces[0][0])
        means = sums / np.where(counts > 0, counts, np.nan)
        if not self.summary.names:
            return means
        return np.concatenate([means, *map(self.summary, np.concatenate([piece[1] for piece in pieces], axis=1))])

    def review(self, columns: dict[str, np.ndarray], plots: Plots, seen: np.ndarray) -> dict[str, np.ndarray]:
        check_band_order(self.flight, {position: columns[name] for position, name in self.columns.items()})
        if self.mask and (bare := columns["vi_cover"] == 0).any():
            log.warning(f"The mask finds no vegetation in {count(bare.sum(), 'plot')}: {listing(plots.ids[bare])}.")
        if self.smoothing:
            centres = np.array([self.flight.bands[i].wavelength for i in self.columns])
            spectra = np.array([columns[name] for name in self.columns.values()])
            columns |= dict(zip(self.columns.values(), savitzky_golay(spectra, centres, self.smoothing)))
        return {name: values for name, values in columns.items() if self.cover or name != "vi_cover"}


def spectral_features(
    raster: AnySource,
    plots: Table,
    *,
    indices: Sequence[str] = (),
    formulas: str = "",
    mask: str = "none",
    threshold: float | None = None,
    statistics: Sequence[str] = (),
    smoothing: float = 0,
    **options: Unpack[PlotOptions],
) -> Table:
    """Each plot's band means, index means and cover. Indices are computed per pixel and then averaged.

    `smoothing` is the width in nm of the Savitzky–Golay window over a cube's plot spectra.
    """
    flight, checked = open_optical(raster), checked_plots(plots, **options)
    family = Spectral(flight, indices, formulas, plot_mask(flight, checked, mask, threshold), statistics, smoothing)
    return measure_flight(flight, checked, [family], options.get("date"))
