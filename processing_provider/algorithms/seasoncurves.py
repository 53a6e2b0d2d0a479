from __future__ import annotations

from .. import common
from ..algorithm import Algorithm
from ..inputs import Column, Text
from ..layer_inputs import Source
from ..outputs import LayerOutput


class SeasonCurves(Algorithm):
    """Draws a smooth curve through each plot's flights, and gives its peak, start, end, senescence and area.

    The season starts and ends where the curve passes half of its rise, and senescence begins where it has lost a tenth.
    A curve never goes beyond the first and last flight, so an event outside them is empty, and a peak on one of them is
    flagged.
    """

    title = "Season curves"
    section = "Season"
    function = "engine.season.curves:season_curves"
    parameters = (
        common.FEATURE_TABLE,
        Column(
            "FEATURES",
            "Features",
            "If none is chosen, the indices, the height and any predicted traits.",
            several=True,
            optional=True,
        ),
        Text("CUTOFF", "Cut-off date", "Such as 2024-07-31. Later flights are not used."),
        LayerOutput("OUTPUT", "Season descriptors", "One row per plot.", kind=Source.VectorAnyGeometry),
        LayerOutput(
            "CURVES",
            "Daily curves",
            "One row per plot and day.",
            kind=Source.Vector,
            optional=True,
            on_request=True,
            argument="daily",
        ),
    )
