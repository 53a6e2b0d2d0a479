from __future__ import annotations

from ...resources import catalogue
from .. import common
from ..algorithm import Algorithm
from ..inputs import Choice, Number, Text
from ..layer_inputs import Source
from ..outputs import LayerOutput

CAMERAS = [*catalogue("sensors"), "custom"]
OWN_BANDS = "For a custom camera or a cube: centres and widths in nm, as in 560/27, 668/14, 717/12, 840/57."


class Intercalibrate(Algorithm):
    """Finds the lines that convert one camera's indices into another's, so that their trials can share a model.

    Both cameras look at 430,080 canopies simulated with PROSAIL, and each index gets a line. That corrects for the
    bands' positions and widths, not for light or calibration. Use the result in Apply intercalibration.
    """

    title = "Intercalibrate"
    section = "Calibration"
    function = "engine.calibration.intercalibration:intercalibrate"
    parameters = (
        Choice(
            "SOURCE",
            "From camera",
            "The one whose features will be converted.",
            options=CAMERAS,
            default="slantrange_4p",
        ),
        Choice(
            "REFERENCE", "To camera", "The one that the others are brought to.", options=CAMERAS, default="rededge_mx"
        ),
        Number(
            "SOIL_DRYNESS",
            "Soil dryness",
            "From 0, wet and dark, to 1, dry and bright. It moves NDVI's line most.",
            default=0,
            high=1,
        ),
        Text("SOURCE_BANDS", "Bands of the first camera", OWN_BANDS, advanced=True),
        Text("REFERENCE_BANDS", "Bands of the second camera", OWN_BANDS, advanced=True),
        LayerOutput(
            "OUTPUT",
            "Intercalibration lines",
            "index, slope, intercept, r2 and the simulated range.",
            kind=Source.Vector,
        ),
        common.REPORT,
    )
