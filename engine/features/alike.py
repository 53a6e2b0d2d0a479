"""Measuring new flights in the way that earlier ones were measured."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..messages import InputError, listing, stage
from ..plots.outlines import Plots, checked_plots
from ..rasters.flight import Flight
from ..rasters.identity import camera_kind, open_thermal
from ..rasters.vegetation import VegetationMask
from ..source import AnySource, as_sources
from ..table import Table
from .combine import combine_features
from .family import Family, measure_flight, plot_mask
from .flights import nearest_optical
from .height import height_features
from .lidar import lidar_features
from .season import Found, sort_flights
from .shape import Shape
from .spectral import STATISTICS, Spectral
from .texture import Texture
from .thermal import Thermal, find_canopy, with_celsius

Way = dict[str, Any]
PAIRED_DAYS = 3


def _method(way: Way) -> tuple[str, float | None]:
    """The mask's method and threshold, from its description."""
    index, _, rule = str(way.get("mask", "none")).partition(" ")
    return ("otsu", None) if rule == "by Otsu" else (index, float(rule[2:])) if rule[:1] == ">" else ("none", None)


def _optical(kind: str, way: Way, flight: Flight, plots: Plots, features: Sequence[str]) -> Family:
    mask: VegetationMask | None = plot_mask(flight, plots, *_method(way))
    if kind == "spectral":
        formulas = "\n".join(f"{name} = {formula}" for name, formula in way.get("formulas", {}).items())
        statistics = [s for s in STATISTICS if any(n.startswith("band_") and s in n.split("_") for n in features)]
        return Spectral(flight, (), formulas, mask, statistics, way.get("smoothing", 0))
    if kind == "shape":
        return Shape(flight, mask)
    return Texture(
        flight, "plot" if kind == "glcm" else "window", mask, way.get("grey_range", ""), way.get("window", 4)
    )


def _image(
    found: Found, others: list[Found], ways: dict[str, Way], plots: Plots, features: Sequence[str]
) -> list[Table]:
    flight, families = open_thermal(found.sources[0]), dict[str, Family]()
    optical = {entry: way for entry, way in ways.items() if not entry.startswith(("thermal", "height"))}
    own = {entry: way for entry, way in optical.items() if way.get("sensor") == camera_kind(flight)}
    if (
        not own
        and len({way.get("sensor") for way in optical.values()}) == 1
        and sum(f.kind == "optical" and f.date == found.date for f in others) == 1
    ):
        own = optical  # Another camera: whoever uses the table names the difference.
    with ExitStack() as stack:
        heat = next((way for entry, way in ways.items() if entry.startswith("thermal")), None)
        if heat is not None and flight.position("thermal") is not None:
            flight, canopy = with_celsius(flight), nearest_optical(found, others, PAIRED_DAYS)
            families["thermal"] = Thermal(flight, find_canopy(flight, plots, canopy, *_method(heat), stack))
        for entry, way in own.items() if found.kind == "optical" else ():
            kind = entry.partition("_")[0]
            families[kind] = _optical(kind, way, flight, plots, features)
        return (
            [measure_flight(flight, plots, [*families.values()], str(found.date), source=found.origin)]
            if families
            else []
        )


def measure_alike(
    plots: Table,
    files: list[AnySource],
    ways: dict[str, Way],
    features: Sequence[str],
    *,
    terrain: AnySource | None = None,
    date: str | None = None,
    id_field: str = "plot_id",
) -> Table:
    """The flights' features, with each entry's mask, window and so on as `ways` records them."""
    buffer = max((way.get("buffer", 0) for way in ways.values()), default=0)
    checked, tables = checked_plots(plots, id_field, buffer), []
    heights = next((way for entry, way in ways.items() if entry.startswith("height")), None)
    with tempfile.TemporaryDirectory() as scratch:
        flights = sort_flights(as_sources(files), Path(scratch), date)
        for done, found in enumerate(flights):
            with stage(done / len(flights), (done + 1) / len(flights)):
                if found.kind in ("optical", "thermal"):
                    tables += _image(found, flights, ways, checked, features)
                elif heights is not None and found.kind != "terrain":
                    options = {
                        "terrain": terrain,
                        "buffer": buffer,
                        "date": str(found.date),
                        "max_height": heights.get("max_height", 4),
                    }
                    if found.kind == "cloud":
                        tables.append(lidar_features([*found.sources], checked.table, **options))
                    else:
                        tables.append(height_features(found.sources[0], checked.table, **options))
    if not tables:
        sensors = sorted({str(way.get("sensor")) for way in ways.values()})
        raise InputError(
            f"None of the files is a flight of the sensors that are needed: {listing(sensors) or 'none is recorded'}."
        )
    return combine_features(tables, PAIRED_DAYS)
