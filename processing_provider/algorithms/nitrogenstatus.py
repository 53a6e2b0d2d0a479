from __future__ import annotations

from .. import common
from ..algorithm import Algorithm
from ..inputs import Column, Text
from ..layer_inputs import Source
from ..outputs import LayerOutput


class NitrogenStatus(Algorithm):
    """Compares each plot's red-edge index with that of well-fed plots on the same date.

    A sufficiency under 0.95 is marginal, and under 0.90 deficient. It is a proxy: drought, disease and a thin stand
    lower it too, and it is no nitrogen content.
    """

    title = "Nitrogen status without samples"
    section = "Models"
    function = "engine.proxies.nitrogen:nitrogen_status"
    parameters = (
        common.FEATURE_TABLE,
        Column(
            "REFERENCE_FIELD",
            "Column that marks the well-fed plots",
            "Such as the nitrogen rate. If empty, the greenest 5% of plots stand in for them.",
            optional=True,
        ),
        Text("REFERENCE_VALUE", "Its value in those plots", "If empty, its highest number."),
        Column(
            "GENOTYPE",
            "Genotype",
            "Compares each genotype with its own well-fed plots, since some are paler by nature.",
            optional=True,
        ),
        Column("INDEX", "Index", "If empty, NDRE.", optional=True, advanced=True),
        LayerOutput("OUTPUT", "Nitrogen sufficiency", "With pred_nsi and its class.", kind=Source.VectorAnyGeometry),
    )
