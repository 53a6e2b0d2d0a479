"""How outputs look when they are loaded. The style follows from the layer's own columns or bands."""

from __future__ import annotations

import re

from qgis.core import (
    Qgis,
    QgsClassificationPrettyBreaks,
    QgsFeatureRequest,
    QgsFillSymbol,
    QgsGraduatedSymbolRenderer,
    QgsLinePatternFillSymbolLayer,
    QgsMapLayer,
    QgsPalLayerSettings,
    QgsProcessingContext,
    QgsProcessingFeedback,
    QgsProcessingLayerPostProcessorInterface,
    QgsRasterLayer,
    QgsRuleBasedRenderer,
    QgsSingleSymbolRenderer,
    QgsStyle,
    QgsTextFormat,
    QgsVectorLayer,
    QgsVectorLayerSimpleLabeling,
)
from qgis.PyQt.QtGui import QColor

from .raster_styling import style_raster

SHOWN_FEATURES = ("vi_ndvi", "vi_gli", "height_p95", "temp_mean", "shape_cover", "glcm_contrast_0", "tex_nir_contrast")
_stylers: list[Styler] = []  # QGIS does not keep the Python side of a post-processor alive.


class Styler(QgsProcessingLayerPostProcessorInterface):
    def postProcessLayer(
        self, layer: QgsMapLayer, context: QgsProcessingContext, feedback: QgsProcessingFeedback
    ) -> None:
        if isinstance(layer, QgsRasterLayer):
            style_raster(layer)
        elif layer.isSpatial():
            style_plots(layer)
        layer.triggerRepaint()


def style_when_loaded(destination: str, context: QgsProcessingContext) -> None:
    if context.willLoadLayerOnCompletion(destination):
        _stylers.append(Styler())
        context.layerToLoadOnCompletionDetails(destination).setPostProcessor(_stylers[-1])


def style_plots(layer: QgsVectorLayer) -> None:
    """Colour by the newest prediction, else by a telling feature; bare plots get outlines and ids."""
    names = layer.fields().names()
    predictions = [name for name in names if re.fullmatch(r"pred_.+(?<!_low)(?<!_high)(?<!_outside)(?<!_note)", name)]
    shown = predictions[-1:] or [name for name in SHOWN_FEATURES if name in names]
    if layer.geometryType() != Qgis.GeometryType.Polygon:
        return
    if not shown:
        _outline(layer)
        return
    _colour(layer, shown[0])
    if "date" in names and len(layer.uniqueValues(names.index("date"), 2)) > 1:
        _follow_dates(layer)
    if f"{shown[0]}_note" in names:
        layer.setName(f"{layer.name()} (simulated)")
        layer.serverProperties().setAbstract(str(layer.maximumValue(names.index(f"{shown[0]}_note"))))


def _colour(layer: QgsVectorLayer, column: str) -> None:
    renderer = QgsGraduatedSymbolRenderer(column)
    renderer.setSourceSymbol(QgsFillSymbol.createSimple({"outline_color": "40,40,40,160", "outline_width": "0.1"}))
    renderer.setSourceColorRamp(QgsStyle.defaultStyle().colorRamp("Viridis"))
    method = QgsClassificationPrettyBreaks()
    method.setLabelFormat("%1 – %2")
    method.setLabelTrimTrailingZeroes(True)
    method.setLabelPrecision(3)
    renderer.setClassificationMethod(method)
    renderer.updateClasses(layer, 7)
    outside = layer.fields().indexOf(f"{column}_outside")
    if outside >= 0 and any(value is True for value in layer.uniqueValues(outside)):
        renderer = QgsRuleBasedRenderer.convertFromRenderer(renderer)
        hatch = QgsLinePatternFillSymbolLayer.create(
            {"angle": "45", "distance": "1.2", "color": "230,60,60", "line_width": "0.3"}
        )
        quoted = column.replace('"', '""')
        rule = QgsRuleBasedRenderer.Rule(
            QgsFillSymbol([hatch]), 0, 0, f'"{quoted}_outside"', "Unlike the training data"
        )
        renderer.rootRule().appendChild(rule)
    layer.setRenderer(renderer)


def _follow_dates(layer: QgsVectorLayer) -> None:
    """The latest flight lies on top, and the temporal controller steps through the others."""
    layer.renderer().setOrderBy(QgsFeatureRequest.OrderBy([QgsFeatureRequest.OrderByClause('"date"', True)]))
    layer.renderer().setOrderByEnabled(True)
    temporal = layer.temporalProperties()
    temporal.setMode(Qgis.VectorTemporalMode.FeatureDateTimeInstantFromField)
    temporal.setStartField("date")
    temporal.setAccumulateFeatures(True)
    temporal.setIsActive(True)


def _outline(layer: QgsVectorLayer) -> None:
    symbol = QgsFillSymbol.createSimple({"style": "no", "outline_color": "255,170,0", "outline_width": "0.35"})
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))
    text = QgsTextFormat()
    text.setSize(8)
    text.buffer().setEnabled(True)
    text.buffer().setColor(QColor("white"))
    labels = QgsPalLayerSettings()
    labels.fieldName, labels.fitInPolygonOnly = "plot_id", True
    labels.placement = Qgis.LabelPlacement.Free
    labels.setFormat(text)
    layer.setLabeling(QgsVectorLayerSimpleLabeling(labels))
    layer.setLabelsEnabled(True)
