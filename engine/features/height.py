"""Crop height from a surface model, less a terrain or bare-soil model on any grid."""

from contextlib import ExitStack
from pathlib import Path
from typing import Unpack

import numpy as np
import shapely

from ..clouds import datum
from ..clouds.maps import around_limit, report_cut
from ..ground import reproject
from ..messages import InputError, count, listing, log
from ..plots.outlines import PlotOptions, Plots, checked_plots, shrink
from ..rasters.flight import Flight
from ..rasters.pixels import pixel_reader
from ..rasters.reader import Pixels
from ..rasters.sampler import Sampler
from ..source import AnySource
from ..table import Table
from .family import Family, measure_flight
from .lidar import MOMENTS, PERCENTILES, VEGETATION
from .statistics import Summary

DEEPEST = -1.0  # m below the terrain. Anything lower is fill, or a fault of the stitching.
PROBED_PLOTS, PROBES = 24, 24


class Height(Family):
    kind = "height"
    bytes_per_pixel = 4

    def __init__(self, surface: Flight, terrain: Sampler | None, offset: float, max_height: float) -> None:
        self.surface, self.terrain, self.offset, self.max_height = surface, terrain, np.float32(offset), max_height
        self.summary = Summary([*PERCENTILES, *MOMENTS])
        self.names = [*(f"height_{name}" for name in self.summary.names), "height_cover", "kept", "cut"]
        self.settings = {"max_height": max_height} | (
            {"terrain": str(Path(terrain.flight.path).absolute())} if terrain else {}
        )

    def reduce(self, pixels: Pixels) -> list[np.ndarray]:
        ground = self.terrain.at(self.surface.transform @ pixels.centres(), self.surface.crs) if self.terrain else 0
        return pixels.split(pixels.values[0] - ground - self.offset)

    def finish(self, pieces: list[np.ndarray]) -> np.ndarray:
        found = np.concatenate(pieces)
        heights = np.maximum(found[(found > DEEPEST) & (found <= self.max_height)], 0)
        cover = np.count_nonzero(heights > VEGETATION) / len(heights) if len(heights) else np.nan
        return np.concatenate([self.summary(heights), [cover], around_limit(found, self.max_height)])

    def review(self, columns: dict[str, np.ndarray], plots: Plots, seen: np.ndarray) -> dict[str, np.ndarray]:
        report_cut(np.nansum([columns.pop("kept"), columns.pop("cut")], axis=1), self.max_height)
        if (lost := seen & np.isnan(columns["height_cover"])).any():
            log.warning(
                f"No height in {count(lost.sum(), 'plot')}, outside the terrain model or far from it: "
                f"{listing(plots.ids[lost])}."
            )
        return columns


def _probe(surface: Sampler, terrain: Sampler | None, plots: Plots) -> np.ndarray:
    """Heights in and around some of the plots, where the soil is likeliest to show."""
    grid = surface.flight
    shapes = reproject(plots.shapes, plots.table.crs, grid.crs)
    corners = np.array(
        [grid.transform @ corner for corner in ((0, 0), (grid.width, 0), (grid.width, grid.height), (0, grid.height))]
    )
    shapes = shapes[shapely.intersects(shapes, shapely.Polygon(corners))]
    found = [np.empty(0, np.float32)]
    for left, bottom, right, top in shapely.bounds(shrink(shapes[:: len(shapes) // PROBED_PLOTS + 1], grid.crs, -1.0)):
        x, y = (
            axis.ravel() for axis in np.meshgrid(np.linspace(left, right, PROBES), np.linspace(bottom, top, PROBES))
        )
        heights = surface.at((x, y), grid.crs)
        found.append(np.where(heights == 0, np.nan, heights) - terrain.at((x, y), grid.crs) if terrain else heights)
    return np.concatenate(found)


def height_features(
    raster: AnySource,
    plots: Table,
    *,
    terrain: AnySource | None = None,
    terrain_offset: str = "check",
    max_height: float = 4,
    height_unit: str = "auto",
    **options: Unpack[PlotOptions],
) -> Table:
    """Statistics of the heights of all of a plot's pixels, in metres.

    Without `terrain`, the raster must hold crop heights.
    """
    surface, checked = datum.open_heights(raster, height_unit), checked_plots(plots, **options)
    with ExitStack() as stack:
        ground = (
            None
            if terrain is None
            else Sampler(stack.enter_context(pixel_reader(datum.open_heights(terrain, height_unit))))
        )
        probed = _probe(Sampler(stack.enter_context(pixel_reader(surface))), ground, checked)
        offset = 0.0
        if ground:
            offset = datum.terrain_offset(probed, ground.flight.name, terrain_offset, max_height)
        elif (
            terrain_offset != "trust"
            and np.isfinite(probed).any()
            and abs(low := np.nanpercentile(probed, 3)) > datum.REFUSED
        ):
            raise InputError(
                f"The lowest values of '{surface.name}' are about {low:.1f} m, so it holds elevations and not crop "
                "heights. Give a terrain model, or the surface model of a flight over bare soil, as the terrain "
                "(TERRAIN)."
            )
        return measure_flight(
            surface, checked, [Height(surface, ground, offset, max_height)], options.get("date"), "surface"
        )
