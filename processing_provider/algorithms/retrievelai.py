from __future__ import annotations

from ...resources import catalogue
from .. import common
from ..algorithm import Algorithm
from ..inputs import Choice, Number
from ..layer_inputs import Source
from ..outputs import LayerOutput


class RetrieveLai(Algorithm):
    """Estimates LAI and chlorophyll from canopy physics, with no field samples.

    It simulates 40,000 plausible canopies for your camera, and gives each plot the mean and the 90% range of those
    that look most like it. The bands must be calibrated reflectance, measured without a mask.

    This is a first look. Above an LAI of about 4 the bands hardly change, so dense canopies come out too low; a model
    trained on your own samples does better.
    """

    title = "LAI without samples"
    section = "Models"
    function = "engine.proxies.lai:retrieve_lai"
    parameters = (
        common.FEATURE_TABLE,
        Choice(
            "SENSOR",
            "Camera",
            "'auto' takes the one that the table names.",
            options=["auto", *(name for name, row in catalogue("sensors").items() if "/" in row["bands"])],
        ),
        Number(
            "MAX_LAI",
            "Highest plausible LAI",
            "Lower it for a crop or a stage that cannot reach this.",
            low=1,
            high=12,
            default=8,
            advanced=True,
        ),
        common.SEED,
        LayerOutput(
            "OUTPUT",
            "Retrieved LAI",
            "With pred_lai (m²/m²), pred_chlorophyll (µg/cm²) and pred_canopy_chlorophyll (g/m²).",
            kind=Source.VectorAnyGeometry,
        ),
    )
