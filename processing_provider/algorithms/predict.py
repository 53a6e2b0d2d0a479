from __future__ import annotations

from ..algorithm import Algorithm
from ..inputs import File, Text
from ..layer_inputs import Layer, Source
from ..outputs import LayerOutput


class Predict(Algorithm):
    """Applies a model to a feature table, and maps the trait.

    The trait is in pred_<trait>, with a 90% interval in _low and _high. Where _outside is true, the plot is unlike
    anything the model was trained on: it is hatched, and its value is not to be trusted.

    The run stops, naming the difference, if a feature is missing or was measured in a way that changes its meaning.
    """

    title = "Predict"
    section = "Models"
    function = "models.predicting:predict"
    parameters = (
        Layer("INPUT", "Feature table", "Measured as for the model's training.", argument="table"),
        File("MODEL", "Model", "From Train model. Opening one runs no code.", kinds="FieldTraits models (*.ftmodel)"),
        Text(
            "SOWING",
            "Sowing date",
            "Such as 2025-05-02, or the name of a column. It matches another season's flights to the model's.",
            advanced=True,
        ),
        LayerOutput(
            "OUTPUT", "Predicted trait", "One row per plot and date, or per plot.", kind=Source.VectorAnyGeometry
        ),
    )
