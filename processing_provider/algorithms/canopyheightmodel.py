from __future__ import annotations

from .. import common
from ..algorithm import Algorithm
from ..outputs import RasterOutput


class CanopyHeightModel(Algorithm):
    """Maps the height of the canopy above the ground from a point cloud, in metres.

    Each cell holds its highest return. For plot heights you need no map: LiDAR features reads the cloud directly.
    """

    title = "Canopy height model"
    section = "Features"
    function = "engine.clouds.maps:canopy_height_model"
    parameters = (
        common.CLOUD,
        common.TERRAIN,
        common.resolution(0.2),
        common.MAX_HEIGHT,
        common.TERRAIN_OFFSET,
        *common.GROUND_OPTIONS,
        RasterOutput("OUTPUT", "Canopy height", "Small gaps between returns are filled."),
    )
