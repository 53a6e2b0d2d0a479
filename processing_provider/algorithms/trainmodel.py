from __future__ import annotations

from .. import common
from ..algorithm import Algorithm
from ..inputs import Choice, Column, Text
from ..layer_inputs import Layer, Source
from ..outputs import Figure, FileOutput, LayerOutput


class TrainModel(Algorithm):
    """Learns a measured trait from plot features, and tests the model on plots that it has not seen.

    All rows of a plot are held out together; for an end-of-season trait, all plots of a genotype. A trait that is the
    same on all of a plot's dates, such as yield, is learnt from all flights side by side.

    Read the report before you use the model: it opens with a verdict in plain words.
    """

    title = "Train model"
    section = "Models"
    function = "models.training:train_model"
    parameters = (
        Layer(
            "INPUT", "Features and measurements", "Rows without a measurement are not learnt from.", argument="table"
        ),
        Column("TARGET", "Trait", "The column of measured numbers."),
        Column(
            "FEATURES",
            "Features",
            "If none is chosen, all that FieldTraits measured. Other columns are never used unless you name them.",
            several=True,
            optional=True,
        ),
        Choice(
            "METHOD",
            "Method",
            "'auto' weighs ridge regression, PLSR and a random forest by how well each predicts unseen plots.",
            options=["auto", "ridge", "plsr", "forest"],
        ),
        Column(
            "GROUP",
            "Hold out by",
            "Rows with the same value here are tested together. If empty, by plot or genotype.",
            optional=True,
        ),
        Text("UNIT", "Unit of the trait", "Such as m²/m². It is shown in the report and kept in the model."),
        Text(
            "SOWING",
            "Sowing date",
            "Such as 2024-05-02, or the name of a column. It lines up the flights of different seasons.",
            advanced=True,
        ),
        common.SEED,
        FileOutput("MODEL", "Model", "For Predict, and to share.", kinds="FieldTraits models (*.ftmodel)"),
        common.REPORT,
        LayerOutput(
            "OUTPUT",
            "Held-out predictions",
            "Each sample as predicted by the model that had not seen it, with its fold.",
            kind=Source.VectorAnyGeometry,
        ),
    )
    figures = (Figure("R2", "Held-out R²"), Figure("RMSE", "Held-out RMSE"), Figure("VERDICT", "Verdict", text=True))
