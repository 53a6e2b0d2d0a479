"""The object that QGIS loads and unloads."""

from __future__ import annotations

from qgis.core import QgsApplication

from ..processing_provider import client
from ..processing_provider.provider import FieldTraitsProvider


class FieldTraitsPlugin:
    def __init__(self) -> None:
        self.provider: FieldTraitsProvider | None = None

    def initProcessing(self) -> None:
        """Register the algorithms. `qgis_process` calls only this."""
        if self.provider is None:
            self.provider = FieldTraitsProvider()
            QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()

    def unload(self) -> None:
        client.end_children()
        if self.provider is not None:
            QgsApplication.processingRegistry().removeProvider(self.provider)
            self.provider = None
