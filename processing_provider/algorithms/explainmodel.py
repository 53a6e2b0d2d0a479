from __future__ import annotations

from .. import common
from .. import model_parameters as shared
from ..algorithm import Algorithm
from ..inputs import Number
from ..layer_inputs import Source
from ..outputs import LayerOutput


class ExplainModel(Algorithm):
    """Shows which sensors, kinds of feature, dates and single features a model relies on.

    Each in turn is shuffled between the plots, and the rise in the error and the drop in weighted tau are recorded.
    """

    title = "Explain model"
    section = "Models"
    function = "models.evaluating:explain_model"
    parameters = (
        *shared.TESTING,
        Number(
            "REPEATS",
            "Shuffles of each",
            "More give steadier figures.",
            whole=True,
            low=1,
            high=100,
            default=5,
            advanced=True,
        ),
        common.SEED,
        common.REPORT,
        LayerOutput("OUTPUT", "Importance", "A row for each sensor, family, date and feature.", kind=Source.Vector),
    )
