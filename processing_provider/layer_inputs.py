"""Input parameters that are layers: flights, which the engine opens itself, and tables, which QGIS exports."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from osgeo import gdal
from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransform,
    QgsCsException,
    QgsMapLayer,
    QgsProcessingException,
    QgsProcessingFeatureSourceDefinition,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterRasterLayer,
    QgsProcessingUtils,
    QgsProperty,
    QgsProviderRegistry,
)

from .inputs import Parameter
from .run import Run
from .tables import export_table, wkt

Source = Qgis.ProcessingSourceType


def _as_list(raw: Any) -> list[Any]:
    """Several layers. A model nests lists, and the batch dialog joins paths with semicolons."""
    if isinstance(raw, QgsProperty):
        raw = raw.staticValue()
    if isinstance(raw, str) and ";" in raw and not os.path.exists(raw):  # noqa: PTH110 (may be too long a name)
        return raw.split(";")
    return [item for part in raw for item in _as_list(part)] if isinstance(raw, list) else [raw]


def _file_of(layer: QgsMapLayer) -> str:
    return QgsProviderRegistry.instance().decodeUri(layer.providerType(), layer.source()).get("path") or ""


class Flight(Parameter):
    """Rasters or point clouds. A path goes to the engine as it is: loading it as a layer would read it once more."""

    checked_by_qgis = False

    def __init__(self, *text: str, several: Any = None, **options: Any) -> None:
        super().__init__(*text, **options)
        self.several = several

    def create(self) -> QgsProcessingParameterDefinition:
        if self.several is None:
            return QgsProcessingParameterRasterLayer(self.name, self.label)
        return QgsProcessingParameterMultipleLayers(self.name, self.label, self.several)

    def convert(self, raw: Any, run: Run) -> Any:
        return self._source(raw, run) if self.several is None else [self._source(item, run) for item in _as_list(raw)]

    def _source(self, item: Any, run: Run) -> dict[str, str]:
        layer = (
            item
            if isinstance(item, QgsMapLayer)
            else QgsProcessingUtils.mapLayerFromString(str(item), run.context, False)
        )
        path = _file_of(layer) if layer else str(item)
        if not path or not Path(path).exists():
            raise QgsProcessingException(
                f"'{layer.name() if layer else item}' ({self.name}) is not a file on this computer."
            )
        crs = layer.crs() if layer else QgsCoordinateReferenceSystem()
        assigned = layer is not None and layer.dataProvider() is not None and crs != layer.dataProvider().crs()
        if layer is None and not path.lower().endswith((".las", ".laz", ".hdr")):
            with suppress(
                RuntimeError, AttributeError
            ):  # The engine says what is wrong with a file that will not open.
                crs = QgsCoordinateReferenceSystem.fromWkt(gdal.Open(path).GetSpatialRef().ExportToWkt(["FORMAT=WKT2"]))
        if run.flight_crs is None and crs.isValid():
            run.flight_crs = crs.horizontalCrs()
        return {"source": run.reads(path), "crs": wkt(crs) if assigned else ""}


class Layer(Parameter):
    """A vector layer or table.

    With `on_flight`, QGIS itself moves it into the flight's coordinate system, so that the datum shift is the one that
    the user sees on the map.
    """

    def __init__(
        self, *text: str, kinds: Iterable[Any] = (Source.Vector,), on_flight: bool = False, **options: Any
    ) -> None:
        super().__init__(*text, **options)
        self.kinds, self.on_flight = list(kinds), on_flight

    def create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFeatureSource(self.name, self.label, self.kinds)

    def convert(self, raw: Any, run: Run) -> Any:
        source = run.algorithm.parameterAsSource(run.parameters, self.name, run.context)
        if source is None:
            raise QgsProcessingException(run.algorithm.invalidSourceError(run.parameters, self.name))
        raw = raw.source.staticValue() if isinstance(raw, QgsProcessingFeatureSourceDefinition) else raw
        layer = raw if isinstance(raw, QgsMapLayer) else QgsProcessingUtils.mapLayerFromString(str(raw), run.context)
        run.reads((layer is not None and _file_of(layer)) or str(raw).split("|")[0])
        transform, own = None, source.sourceCrs()
        if self.on_flight and run.flight_crs and own.isValid() and own != run.flight_crs:
            transform = QgsCoordinateTransform(own, run.flight_crs, run.context.transformContext())
            run.back_to_plots = QgsCoordinateTransform(run.flight_crs, own, run.context.transformContext())
        path = run.folder / f"{self.name}.json"
        try:
            export_table(source, path, transform, run.feedback)
        except QgsCsException:
            raise QgsProcessingException(
                f"'{self.label}' cannot be placed on the flight. Check that each has its right coordinate system (CRS)."
            ) from None
        return {"table": str(path)}


class Layers(Parameter):
    def create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterMultipleLayers(self.name, self.label, Source.Vector)

    def convert(self, raw: Any, run: Run) -> list[dict[str, str]]:
        tables = []
        for number, item in enumerate(_as_list(raw)):
            layer = (
                item if isinstance(item, QgsMapLayer) else QgsProcessingUtils.mapLayerFromString(str(item), run.context)
            )
            source = None if layer is None else QgsProcessingUtils.variantToSource(layer, run.context)
            if source is None:
                raise QgsProcessingException(f"'{item}' ({self.name}) could not be opened as a table.")
            run.reads(_file_of(layer) or layer.source())
            export_table(source, path := run.folder / f"{self.name}-{number}.json", None, run.feedback)
            tables.append({"table": str(path)})
        return tables
