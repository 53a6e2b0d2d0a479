from __future__ import annotations

from .. import common
from ..algorithm import Algorithm


class ShapeFeatures(Algorithm):
    """Measures the shape of each plot's vegetation as seen from above: 25 features, in ground metres.

    They include area, perimeter, solidity, the number of pieces and the share of holes. A bare plot has an area of 0,
    and no ratios.
    """

    title = "Shape features"
    section = "Features"
    function = "engine.features.shape:shape_features"
    parameters = (
        common.ORTHOMOSAIC,
        *common.PLOT_OPTIONS,
        common.mask("auto", "Its shape is what is measured.", first=[]),
        common.THRESHOLD,
        common.FEATURES_OUTPUT,
    )
