"""A season of mixed flights as one table."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..messages import InputError, listing, log, stage
from ..plots.outlines import Plots, checked_plots
from ..rasters.bands import is_cube
from ..rasters.identity import open_flight, open_thermal
from ..rasters.vegetation import best_index
from ..source import AnySource, as_source
from ..table import Table
from .combine import combine_features
from .family import Family, measure_flight, plot_mask
from .height import height_features
from .lidar import lidar_features
from .season import Found, files_in, sort_flights
from .shape import Shape
from .spectral import Spectral
from .texture import Texture
from .thermal import Thermal, find_canopy, with_celsius

FAMILIES = ("spectral", "texture", "shape", "thermal", "height")


def measure_flights(
    plots: Table,
    files: Sequence[AnySource] = (),
    *,
    folder: str | Path | None = None,
    terrain: AnySource | None = None,
    families: Sequence[str] = (),
    mask: str = "none",
    max_days: int = 3,
    max_height: float = 4,
    terrain_offset: str = "check",
    height_unit: str = "auto",
    id_field: str = "plot_id",
    buffer: float = 0,
    trial: str = "",
) -> Table:
    """Each flight's features, at their default settings, combined by plot and date.

    Multispectral flights give spectral and window-texture features; RGB flights spectral, whole-plot texture and shape;
    cubes their spectra; and thermal images, surface models and point clouds their own.
    """
    if unknown := set(families) - set(FAMILIES):
        raise InputError(f"There is no family called {listing(unknown)}. The families are: {listing(FAMILIES)}.")
    wanted, checked = set(families or FAMILIES), checked_plots(plots, id_field, buffer, trial)
    sources = list(dict.fromkeys([*map(as_source, files), *(files_in(folder) if folder else [])]))
    with tempfile.TemporaryDirectory() as scratch:
        found = sort_flights(
            [source for source in sources if terrain is None or source.path != as_source(terrain).path], Path(scratch)
        )
        terrains = [flight.sources[0] for flight in found if flight.kind == "terrain"]
        if terrain is None and len(terrains) > 1:
            raise InputError(
                f"There are several terrain models ({listing(t.name for t in terrains)}). Choose one as the terrain."
            )
        terrain = terrain or next(iter(terrains), None)
        flights = [
            flight
            for flight in found
            if flight.kind != "terrain" and (flight.kind in ("optical", "thermal") or "height" in wanted)
        ]
        heights: dict[str, Any] = {"terrain": terrain, "terrain_offset": terrain_offset, "buffer": buffer}
        heights |= {"max_height": max_height, "height_unit": height_unit}
        tables = []
        for done, flight in enumerate(flights):
            log.info(f"Measuring {flight.name} ({flight.kind}, {flight.date}).")
            with stage(done / len(flights), (done + 1) / len(flights)):
                if flight.kind in ("optical", "thermal"):
                    tables += _measure_image(flight, checked, wanted, mask, nearest_optical(flight, flights, max_days))
                elif flight.kind == "cloud":
                    tables.append(lidar_features([*flight.sources], checked.table, date=str(flight.date), **heights))
                else:
                    tables.append(height_features(flight.sources[0], checked.table, date=str(flight.date), **heights))
    if not tables:
        raise InputError(
            "There is no flight to measure. Choose files, or a folder with GeoTIFF, VRT, ENVI, LAS or LAZ files."
        )
    return combine_features(tables, max_days)


def nearest_optical(thermal: Found, flights: list[Found], max_days: int) -> AnySource | None:
    """The flight that shows best where a thermal one's canopy is: the nearest in time, then the finest."""
    if thermal.kind != "thermal" or thermal.date is None:
        return None
    near = [(abs((f.date - thermal.date).days), f.sources[0]) for f in flights if f.kind == "optical" and f.date]
    opened = [(days, open_flight(source), source) for days, source in near if days <= max_days]
    usable = [(days, flight.pixel_size, source) for days, flight, source in opened if best_index(flight)]
    return min(usable, key=lambda option: option[:2])[2] if usable else None


def _measure_image(found: Found, plots: Plots, wanted: set[str], mask: str, canopy: AnySource | None) -> list[Table]:
    flight = open_thermal(found.sources[0])
    names, families = {band.name for band in flight.bands if band.optical}, list[Family]()
    with ExitStack() as stack:
        if "thermal" in wanted and flight.position("thermal") is not None:
            flight = with_celsius(flight)
            families.append(Thermal(flight, find_canopy(flight, plots, canopy, "auto", None, stack)))
        if "spectral" in wanted and names:
            families.append(Spectral(flight, mask=plot_mask(flight, plots, mask, None)))
        if names == {"red", "green", "blue"}:
            leaves = plot_mask(flight, plots, "auto", None)
            families += [Texture(flight, "plot", leaves)] if "texture" in wanted else []
            families += [Shape(flight, leaves)] if "shape" in wanted else []
        elif "texture" in wanted and names and not is_cube(flight.bands):
            families.append(Texture(flight, "window", None))
        return [measure_flight(flight, plots, families, str(found.date), source=found.origin)] if families else []
