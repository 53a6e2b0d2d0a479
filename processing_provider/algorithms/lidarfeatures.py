from __future__ import annotations

from .. import common
from ..algorithm import Algorithm


class LidarFeatures(Algorithm):
    """Measures each plot's canopy structure from a point cloud: 36 features of height and 16 of intensity.

    Returns higher than 10 cm count as vegetation; height_p95 is the usual crop height. Heights are above the terrain
    model or, without one, above the ground that the cloud itself shows.
    """

    title = "LiDAR features"
    section = "Features"
    function = "engine.features.lidar:lidar_features"
    parameters = (
        common.CLOUD,
        *common.PLOT_OPTIONS,
        common.TERRAIN,
        common.TERRAIN_OFFSET,
        common.MAX_HEIGHT,
        *common.GROUND_OPTIONS,
        common.FEATURES_OUTPUT,
    )
