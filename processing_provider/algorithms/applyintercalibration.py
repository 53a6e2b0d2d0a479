from __future__ import annotations

from ..algorithm import Algorithm
from ..layer_inputs import Layer, Source
from ..outputs import LayerOutput


class ApplyIntercalibration(Algorithm):
    """Converts a feature table's bands and indices into those of the reference camera.

    Rows that the reference camera measured stay as they are. Where an index lies beyond the simulated canopies, as on
    bare soil, intercalibration_outside is true. Spectral features without a line are left out.
    """

    title = "Apply intercalibration"
    section = "Calibration"
    function = "engine.calibration.intercalibration:apply_intercalibration"
    parameters = (
        Layer("INPUT", "Feature table", "From reflectance, before sensors are combined.", argument="table"),
        Layer("LINES", "Intercalibration lines", "From Intercalibrate."),
        LayerOutput("OUTPUT", "Converted features", "Every input row.", kind=Source.VectorAnyGeometry),
    )
