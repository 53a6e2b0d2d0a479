from __future__ import annotations

from ..algorithm import Algorithm
from ..inputs import Choice, Column, Flag, Number, Text
from ..layer_inputs import Layer, Source
from ..outputs import LayerOutput


class PlotGrid(Algorithm):
    """Lays out and numbers a trial's plots between the four corners of each block.

    A range is a line of plots side by side; a row is a line of plots end to end. The corners may be clicked or
    surveyed, in any order and any coordinate system, and the field may be skewed. Plots are rectangles of exactly the
    size that you give, spread evenly between the corners. The log reports the alleys that this leaves.
    """

    title = "Plot grid"
    section = "Plots"
    function = "engine.plots.layout:plot_grid"
    parameters = (
        Layer(
            "CORNERS",
            "Corners",
            "Four points, or one four-cornered polygon, for each block.",
            kinds=[Source.VectorPoint, Source.VectorPolygon],
        ),
        Number("RANGES", "Ranges", "Plots along a row, without borders.", whole=True, low=1, high=100_000),
        Number("ROWS", "Rows", "Plots across a range, without borders.", whole=True, low=1, high=100_000),
        Number("PLOT_LENGTH", "Plot length", "Along the row. If empty, what the alleys leave.", optional=True),
        Number("PLOT_WIDTH", "Plot width", "Across the row. If empty, what the gaps leave.", optional=True),
        Choice("UNIT", "Unit of lengths", "On the ground, whatever the layer's own unit.", options=["metres", "feet"]),
        Number("ALLEY", "Alley between ranges", "Sets the plot length where you give none.", default=0),
        Number("ROW_GAP", "Gap between rows", "Sets the plot width where you give none.", default=0),
        Choice(
            "ROW_DIRECTION",
            "Rows run",
            "Whichever is nearer. 'auto' is north to south, unless the plot sizes clearly fit the other way.",
            options=["auto", "north_south", "east_west"],
        ),
        Choice(
            "START_CORNER",
            "Numbering starts at",
            "Range 1 and row 1 are here too.",
            options=["south_west", "south_east", "north_west", "north_east"],
        ),
        Choice("NUMBER_ALONG", "Numbering goes along a", "'range' finishes range 1 first.", options=["range", "row"]),
        Flag("SERPENTINE", "Serpentine", "Every second line is numbered backwards."),
        Choice(
            "NUMBERING",
            "Numbers",
            "'sequence' is 1, 2, 3… 'hundreds' is 101, 102… and then 201 in the next line.",
            options=["sequence", "hundreds"],
        ),
        Number("FIRST_NUMBER", "First number", "Under 'hundreds', of each line.", whole=True, default=1, advanced=True),
        Text("PREFIX", "Id prefix", "Such as 'A-' for A-101.", advanced=True),
        Choice(
            "CORNERS_AT",
            "The corners mark",
            "The corner plots' outer corners, their centres, or the middle of the alleys around them.",
            options=["plot_corners", "plot_centres", "alley_centres"],
            advanced=True,
        ),
        Number("LANE_EVERY_ROWS", "A lane after every … rows", "0 for none.", whole=True, default=0, advanced=True),
        Number("LANE_EVERY_RANGES", "A lane after every … ranges", "0 for none.", whole=True, default=0, advanced=True),
        Number("LANE_EXTRA", "Extra width of a lane", "On top of the usual gap or alley.", default=0, advanced=True),
        Number(
            "BORDER_RANGES", "Border ranges", "At each end, inside the corners.", whole=True, default=0, advanced=True
        ),
        Number("BORDER_ROWS", "Border rows", "On each side, inside the corners.", whole=True, default=0, advanced=True),
        Flag("KEEP_BORDERS", "Keep the border plots", "They get the role 'border' and no number.", advanced=True),
        Text(
            "FILLERS",
            "Fillers",
            "Places that take no number, as range:row or block:range:row: 1:5, 8:12.",
            advanced=True,
        ),
        Column(
            "BLOCK_FIELD",
            "Block column",
            "Says which corners belong together. If empty, they are taken in fours. Numbers run on through the blocks.",
            of="CORNERS",
            optional=True,
            advanced=True,
        ),
        Text("TRIAL", "Trial name", "A site and year, which keeps two trials' plot 101 apart.", advanced=True),
        LayerOutput("OUTPUT", "Plots", "With plot_id, range and row."),
    )
