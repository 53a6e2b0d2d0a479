"""Adding, correcting and calibrating flights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from qgis.core import QgsCoordinateReferenceSystem, QgsGeometry, QgsRasterLayer

from ...processing_provider.raster_styling import style_raster
from ..bench import Workbench
from ..jobs import Script, Step
from ..state import Flight
from ..words import tr
from .files import rows_of, write_shapes

HEIGHTS = ("surface", "terrain", "cloud")


def _listed(**parameters: Any) -> Script:
    found = yield Step(tr("Reading the flights"), "listflights", {**parameters, "OUTPUT": "TEMPORARY_OUTPUT"})
    rows: list[dict[str, Any]] = [{key: value or "" for key, value in row.items()} for row in rows_of(found["OUTPUT"])]
    return [Flight(row.pop("files").split("\n"), **row) for row in rows]


def add(bench: Workbench, paths: Sequence[str]) -> Script:
    flights, found = bench.state.flights, []
    if files := [path for path in paths if not Path(path).is_dir()]:
        found += yield from _listed(INPUT=files)
    for folder in (path for path in paths if path not in files):
        found += yield from _listed(FOLDER=folder)
    for flight in found:
        if not any(Path(flight.files[0]) in map(Path, (*old.files, *old.originals)) for old in flights):
            flights.append(flight)
    flights.sort(key=lambda flight: flight.date)
    pictures = sorted(
        (f for f in flights if f.kind == "optical" and not f.problem), key=lambda f: f.sensor == "hyperspectral"
    )
    if pictures and not any(bench.layers_of(flight.files[0]) for flight in flights):
        best = [flight for flight in pictures if flight.sensor == pictures[0].sensor]
        show(bench, best[(len(best) - 1) // 2])
    bench.touch()


def show(bench: Workbench, flight: Flight) -> None:
    """Put a flight on the map, in place of the others."""
    first = not bench.project.mapLayers()
    for other in bench.state.flights:
        for layer in bench.layers_of(other.files[0]):
            bench.set_visible(layer, other is flight)
    if not bench.layers_of(flight.files[0]) and isinstance(
        layer := bench.add_layer(flight.files[0], flight.name, True), QgsRasterLayer
    ):
        style_raster(layer)
        if first:
            bench.project.setCrs(layer.crs())
        extent = bench.canvas.mapSettings().layerExtentToOutputExtent(layer, layer.extent())
        if first or not bench.canvas.extent().intersects(extent):
            bench.canvas.setExtent(extent)
            bench.canvas.refresh()


def _swap(bench: Workbench, old: Flight, new: Flight) -> None:
    bench.state.flights[:] = sorted(
        (new if flight is old else flight for flight in bench.state.flights), key=lambda flight: flight.date
    )
    if new.files != old.files:
        bench.project.removeMapLayers([layer.id() for layer in bench.layers_of(old.files[0])])
        show(bench, new)
    bench.touch()


def _view(bench: Workbench, flight: Flight, text: str, algorithm: str, **parameters: Any) -> Script:
    """Make a VRT of the flight, and use that from now on."""
    stem = bench.new_stem(f"flights/{Path(flight.name).stem}")
    results = yield Step(text, algorithm, {**parameters, "OUTPUT": f"{stem}.vrt", "REPORT": f"{stem}.html"})
    (seen,) = yield from _listed(INPUT=[results["OUTPUT"]])
    return replace(seen, originals=flight.originals or flight.files)


def correct(bench: Workbench, flight: Flight, kind: str, **parameters: Any) -> Script:
    """`parameters` are those of Prepare flight."""
    files = flight.originals or flight.files
    if kind in HEIGHTS:
        new = Flight(files, kind, parameters["DATE"], "lidar" if kind == "cloud" else kind, told=True)
    else:
        new = yield from _view(bench, flight, tr("Preparing the flight"), "prepareflight", INPUT=files, **parameters)
    _swap(bench, flight, new)


def single_file(bench: Workbench, flight: Flight) -> Script:
    """The flight as one raster, though it came as a file per band."""
    if len(flight.files) > 1:
        flight = yield from _view(bench, flight, tr("Stacking the bands"), "prepareflight", INPUT=flight.files)
    return flight.files[0]


def calibrate(
    bench: Workbench, flight: Flight, panels: Sequence[tuple[QgsGeometry, str]], crs: QgsCoordinateReferenceSystem
) -> Script:
    shapes, values = zip(*panels)
    known = {
        "temperature" if flight.kind == "thermal" else "reflectance": values,
        "name": [str(n + 1) for n in range(len(panels))],
    }
    layer = write_shapes(f"{bench.new_stem(f'flights/panels-{flight.date}')}.gpkg", shapes, crs, **known)
    raster = yield from single_file(bench, flight)
    _swap(
        bench, flight, (yield from _view(bench, flight, tr("Calibrating"), "empiricalline", INPUT=raster, PANELS=layer))
    )
