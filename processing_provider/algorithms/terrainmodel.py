from __future__ import annotations

from .. import common
from ..algorithm import Algorithm
from ..outputs import RasterOutput


class TerrainModel(Algorithm):
    """Maps the height of the ground from a point cloud, in metres.

    It uses the file's ground class if there is one, and else finds the ground by cloth simulation. A closed canopy
    hides the ground, so make one terrain model from a flight over bare soil, and use it for the whole season.
    """

    title = "Terrain model"
    section = "Features"
    function = "engine.clouds.maps:terrain_model"
    parameters = (
        common.CLOUD,
        common.resolution(0.25),
        *common.GROUND_OPTIONS,
        RasterOutput("OUTPUT", "Terrain model", "Empty where no ground point lies within 5 m."),
    )
