"""Reading and writing the small layers that the panel hands to algorithms."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsField,
    QgsFields,
    QgsGeometry,
    QgsVectorFileWriter,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QMetaType

from ..jobs import Refusal
from ..words import plain


def rows_of(layer: QgsVectorLayer) -> list[dict[str, Any]]:
    names = layer.fields().names()
    return [dict(zip(names, map(plain, feature.attributes()))) for feature in layer.getFeatures()]


def write_features(
    path: str,
    fields: QgsFields,
    kind: Any,
    crs: QgsCoordinateReferenceSystem,
    features: Iterable[QgsFeature],
    layer: str = "",
) -> str:
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName, options.layerName = (
        QgsVectorFileWriter.driverForExtension(path.rpartition(".")[2].lower()),
        layer,
    )
    options.layerOptions = (
        ["WRITE_BOM=YES"] if options.driverName == "CSV" else []
    )  # Without it, Excel garbles accents.
    writer = QgsVectorFileWriter.create(path, fields, kind, crs, QgsCoordinateTransformContext(), options)
    if writer.hasError() != QgsVectorFileWriter.WriterError.NoError or not (
        writer.addFeatures(list(features)) and writer.flushBuffer()
    ):
        raise Refusal(writer.errorMessage())
    return path


def write_shapes(
    path: str, shapes: Sequence[QgsGeometry], crs: QgsCoordinateReferenceSystem, **texts: Sequence[str]
) -> str:
    fields, features = QgsFields(), []
    for name in texts:
        fields.append(QgsField(name, QMetaType.Type.QString))
    for shape, *values in zip(shapes, *texts.values()):
        features.append(QgsFeature(fields))
        features[-1].setGeometry(shape)
        features[-1].setAttributes(values)
    return write_features(path, fields, shapes[0].wkbType(), crs, features)
