"""How raster outputs look when they are loaded."""

from __future__ import annotations

from qgis.core import (
    Qgis,
    QgsColorRampShader,
    QgsContrastEnhancement,
    QgsMultiBandColorRenderer,
    QgsRasterLayer,
    QgsRasterShader,
    QgsSingleBandPseudoColorRenderer,
    QgsStyle,
)

SAMPLE = 100_000
COLOURS = {"red": 668, "green": 560, "blue": 475, "nir": 840}


def style_raster(layer: QgsRasterLayer) -> None:
    """A flight in true colour (false colour without blue); anything else as a ramp over its first band."""
    names = {band: layer.bandName(band).partition(": ")[2].lower().split() for band in range(1, layer.bandCount() + 1)}
    found = {colour: _band_for(colour, names) for colour in COLOURS}
    shown = [found[colour] for colour in (("red", "green", "blue") if found["blue"] else ("nir", "red", "green"))]
    if all(shown):
        _composite(layer, shown)
    else:
        _ramp(layer, "Inferno" if "thermal" in names[1] else "Viridis")
    if alpha := next((band for band, words in names.items() if {"alpha", "opacity"} & set(words)), None):
        layer.renderer().setAlphaBand(alpha)
    if names[1][:1] and names[1][0].startswith("pred_") and "FIELDTRAITS_NOTE" in layer.dataProvider().htmlMetadata():
        layer.setName(f"{layer.name()} (simulated)")


def _band_for(colour: str, names: dict[int, list[str]]) -> int:
    """The band of that name or, in a cube, near its wavelength; 0 if there is none."""
    gaps = {band: 0.0 for band, words in names.items() if words[:1] == [colour]}
    for band, words in names.items():
        if words[1:2] == ["nm"] and words[0].replace(".", "").isdecimal():
            gaps[band] = abs(float(words[0]) - COLOURS[colour])
    return min((band for band in gaps if gaps[band] < 30), key=gaps.__getitem__, default=0)


def _limits(layer: QgsRasterLayer, band: int) -> tuple[float, float]:
    """Two standard deviations around the mean. QGIS's percentiles go wrong on whole numbers that have a scale."""
    found = layer.dataProvider().bandStatistics(band, sampleSize=SAMPLE)
    return max(found.mean - 2 * found.stdDev, found.minimumValue), min(
        found.mean + 2 * found.stdDev, found.maximumValue
    )


def _composite(layer: QgsRasterLayer, bands: list[int]) -> None:
    renderer = QgsMultiBandColorRenderer(layer.dataProvider(), *bands)
    high = 1.3 * max(_limits(layer, band)[1] for band in bands)  # One stretch for all three keeps the colours true.
    for apply in (
        renderer.setRedContrastEnhancement,
        renderer.setGreenContrastEnhancement,
        renderer.setBlueContrastEnhancement,
    ):
        stretch = QgsContrastEnhancement(Qgis.DataType.Float32)
        stretch.setContrastEnhancementAlgorithm(
            QgsContrastEnhancement.ContrastEnhancementAlgorithm.StretchToMinimumMaximum
        )
        stretch.setMinimumValue(0)
        stretch.setMaximumValue(high)
        apply(stretch)
    layer.setRenderer(renderer)
    layer.brightnessFilter().setGamma(1 if layer.dataProvider().dataType(1) == Qgis.DataType.Byte else 1.8)


def _ramp(layer: QgsRasterLayer, ramp: str) -> None:
    low, high = _limits(layer, 1)
    colours = QgsColorRampShader(low, high, QgsStyle.defaultStyle().colorRamp(ramp))
    colours.classifyColorRamp()
    shader = QgsRasterShader(low, high)
    shader.setRasterShaderFunction(colours)
    renderer = QgsSingleBandPseudoColorRenderer(layer.dataProvider(), 1, shader)
    renderer.setClassificationMin(low)
    renderer.setClassificationMax(high)
    layer.setRenderer(renderer)
