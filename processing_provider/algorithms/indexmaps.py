from __future__ import annotations

from ...resources import catalogue
from .. import common
from ..algorithm import Algorithm
from ..inputs import Choice
from ..outputs import RasterOutput


class IndexMaps(Algorithm):
    """Maps vegetation indices, pixel by pixel, as a GeoTIFF with one band per index.

    With a mask, the indices show on vegetation only, and a last band holds the mask itself: 1 on leaves, 0 on soil.
    For plot means you need no map: Spectral features reads the flight directly.
    """

    title = "Index maps"
    section = "Calibration"
    function = "engine.calibration.indexmaps:index_maps"
    parameters = (
        common.ORTHOMOSAIC,
        Choice(
            "INDICES", "Indices", "If none is chosen, NDVI, or GLI for RGB.", options=catalogue("indices"), several=True
        ),
        common.FORMULAS,
        common.mask("none", "Blanks out the soil."),
        common.THRESHOLD,
        RasterOutput("OUTPUT", "Index map", "Tiled, with overviews. The first band is shown."),
    )
