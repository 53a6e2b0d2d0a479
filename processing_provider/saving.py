"""Saving a table as a file: whole, or not at all."""

from __future__ import annotations

import errno
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsCoordinateReferenceSystem,
    QgsCoordinateTransformContext,
    QgsFeature,
    QgsFields,
    QgsVectorFileWriter,
    QgsVectorLayer,
)

SINGLE_FILES = (".gpkg", ".csv", ".xlsx", ".ods", ".geojson")


def inert(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    return f"'{value}" if isinstance(value, str) and re.match(r"[=@\t\r]|[+-](?![\d.,]*$)", value) else value


def write_layer(
    target: Path, fields: QgsFields, kind: Any, crs: QgsCoordinateReferenceSystem, features: Sequence[QgsFeature]
) -> None:
    """Raises OSError, and leaves any earlier file as it was, if the new one cannot be written."""
    options = QgsVectorFileWriter.SaveVectorOptions()
    options.driverName = QgsVectorFileWriter.driverForExtension(target.suffix[1:].lower())
    options.layerName = re.sub(r"[][*?:/\\]", "_", target.stem)[:31] if options.driverName == "XLSX" else target.stem
    if options.driverName == "CSV":
        options.layerOptions = ["WRITE_BOM=YES"]  # Without it, Excel garbles accents.
        for feature in features:
            feature.setAttributes(list(map(inert, feature.attributes())))
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".partial-{secrets.token_hex(4)}{target.suffix.lower()}")
    try:
        writer = QgsVectorFileWriter.create(str(partial), fields, kind, crs, QgsCoordinateTransformContext(), options)
        written = writer.hasError() == QgsVectorFileWriter.WriterError.NoError and writer.addFeatures(features)
        reason = writer.errorMessage() or "it came out incomplete"
        del writer  # This closes the file, and says nothing if that fails. So the rows are counted.
        if not written or QgsVectorLayer(
            str(partial), "", "ogr", QgsVectorLayer.LayerOptions(False)
        ).featureCount() != len(features):
            raise OSError(errno.EIO, reason[:300], str(target))
        partial.replace(target)
        for journal in ("-wal", "-shm"):  # They belong to the file that was there before.
            Path(f"{target}{journal}").unlink(missing_ok=True)
    finally:
        for leftover in target.parent.glob(f"{partial.stem}*"):
            leftover.unlink()
