"""Kinds of output.

The engine writes files under a provisional name; tables are written by QGIS once it has finished.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsFeatureSink,
    QgsProcessingException,
    QgsProcessingOutputDefinition,
    QgsProcessingOutputLayerDefinition,
    QgsProcessingOutputNumber,
    QgsProcessingOutputString,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFeatureSink,
    QgsProcessingParameterFileDestination,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterRasterDestination,
)

from .inputs import Parameter
from .run import Run
from .saving import SINGLE_FILES, write_layer
from .styling import style_when_loaded
from .tables import ResultTable

TEMPORARY = "TEMPORARY_OUTPUT"


class Output(Parameter):
    checked_by_qgis = False

    def destination(self, run: Run) -> dict[str, Any]:
        """The run's parameters, with this output temporary if it was not named."""
        return run.parameters if run.raw(self.name) is not None else {**run.parameters, self.name: TEMPORARY}

    def deliver(self, result: Any, run: Run) -> Any:
        """Put the output in its place, and give the value that Processing reports for it."""
        return run.publish(self.name) if self.name in run.staged else None


class LayerOutput(Output):
    """With `on_request`, the engine makes it only if its argument says that it is wanted."""

    def __init__(
        self, *text: str, kind: Any = Qgis.ProcessingSourceType.VectorPolygon, on_request: bool = False, **options: Any
    ) -> None:
        super().__init__(*text, **options)
        self.kind, self.on_request = kind, on_request

    def create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFeatureSink(self.name, self.label, self.kind, createByDefault=not self.optional)

    def value(self, run: Run) -> bool | None:
        if Path(target := str(run.raw(self.name))).suffix and not target.startswith("ogr:"):
            run.writes(Path(target))
        return run.raw(self.name) is not None if self.on_request else None

    def deliver(self, result: Any, run: Run) -> Any:
        if result is None or (self.optional and run.raw(self.name) is None):
            return None
        table = ResultTable(result["table"])
        if str(run.raw(self.name)).lower().endswith(".shp") and any(len(name) > 10 for name in table.fields.names()):
            raise QgsProcessingException(
                "A shapefile would cut the column names to 10 letters. Save a GeoPackage (.gpkg)."
            )
        back = run.back_to_plots if table.wkb_type != Qgis.WkbType.NoGeometry else None
        crs = back.destinationCrs() if back else table.crs
        features, given = list(table.features(back)), run.parameters.get(self.name)
        appending = isinstance(given, QgsProcessingOutputLayerDefinition) and given.useRemapping()
        if str(run.raw(self.name)).lower().endswith(SINGLE_FILES) and not (
            appending or str(run.raw(self.name)).startswith(("ogr:", "memory:"))
        ):
            name = run.algorithm.parameterAsOutputLayer(run.parameters, self.name, run.context)
            write_layer(Path(name).absolute(), table.fields, table.wkb_type, crs, features)
        else:
            sink, name = run.algorithm.parameterAsSink(
                self.destination(run), self.name, run.context, table.fields, table.wkb_type, crs
            )
            if not (sink.addFeatures(features, QgsFeatureSink.Flag.FastInsert) and sink.flushBuffer()):
                raise QgsProcessingException(f"'{self.label}' could not be written: {sink.lastError()}")
            del sink  # This closes the file.
        style_when_loaded(name, run.context)
        return name


class FileOutput(Output):
    def __init__(self, *text: str, kinds: str, **options: Any) -> None:
        super().__init__(*text, **options)
        self.kinds = kinds

    def create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFileDestination(
            self.name, self.label, self.kinds, createByDefault=not self.optional
        )

    def value(self, run: Run) -> str | None:
        if self.optional and run.raw(self.name) is None:
            return None
        target = run.algorithm.parameterAsFileOutput(self.destination(run), self.name, run.context)
        return run.stage_file(self.name, Path(target).absolute())


class _RasterDestination(QgsProcessingParameterRasterDestination):
    """A raster output of one format only."""

    def __init__(self, name: str, label: str, extension: str) -> None:
        super().__init__(name, label)
        self.extension = extension

    def defaultFileExtension(self) -> str:
        return self.extension

    def supportedOutputRasterLayerExtensions(self) -> list[str]:
        return [self.extension]

    def createFileFilter(self) -> str:
        return f"{self.extension.upper()} files (*.{self.extension})"

    def isSupportedOutputValue(self, value: Any, context: Any) -> tuple[bool, str]:
        return True, ""

    def clone(self) -> _RasterDestination:
        copy = _RasterDestination(self.name(), self.description(), self.extension)
        copy.fromVariantMap(self.toVariantMap())
        return copy


class RasterOutput(Output):
    def __init__(self, *text: str, extension: str = "tif", **options: Any) -> None:
        super().__init__(*text, **options)
        self.extension = extension

    def create(self) -> QgsProcessingParameterDefinition:
        return _RasterDestination(self.name, self.label, self.extension)

    def value(self, run: Run) -> str | None:
        if self.optional and run.raw(self.name) is None:
            return None
        target = run.algorithm.parameterAsOutputLayer(self.destination(run), self.name, run.context)
        if not Path(target).suffix.lower().startswith(f".{self.extension}"):
            raise QgsProcessingException(f"'{self.label}' must be saved as a .{self.extension} file.")
        style_when_loaded(target, run.context)
        return run.stage_file(self.name, Path(target).absolute())


class FolderOutput(Output):
    """With a `marker`, the folder must be empty or hold that file, so that nothing of the user's is replaced."""

    def __init__(self, *text: str, marker: str = "", **options: Any) -> None:
        super().__init__(*text, **options)
        self.marker = marker

    def create(self) -> QgsProcessingParameterDefinition:
        return QgsProcessingParameterFolderDestination(self.name, self.label)

    def value(self, run: Run) -> str:
        target = run.algorithm.parameterAsFileOutput(self.destination(run), self.name, run.context)
        if self.marker and any(Path(target).glob("[!.]*")) and not Path(target, self.marker).exists():
            raise QgsProcessingException(f"'{target}' holds other files. Choose a new or empty folder.")
        return run.stage_folder(self.name, Path(target).absolute())


class Figure:
    """A number or a text that the algorithm reports, for use further on in a model."""

    def __init__(self, name: str, label: str, *, text: bool = False) -> None:
        self.name, self.label, self.text = name, label, text

    def definition(self) -> QgsProcessingOutputDefinition:
        return (QgsProcessingOutputString if self.text else QgsProcessingOutputNumber)(self.name, self.label)
