"""The unit of a file's heights, which is often not that of its map coordinates."""

from pyproj import CRS

from ..messages import InputError

METRES = {"metres": 1.0, "feet": 0.3048, "us_survey_feet": 1200 / 3937}
_SPELLINGS = {
    "m": "metres",
    "metre": "metres",
    "meter": "metres",
    "ft": "feet",
    "foot": "feet",
    "us survey foot": "us_survey_feet",
}


def metres_per_height_unit(name: str, crs: str, chosen: str, tagged: str = "") -> float:
    """From the user's choice, the file's tag, its vertical system, or else metres where the map is not in feet."""
    unit = _SPELLINGS.get(tagged.lower(), tagged.lower()) if chosen == "auto" else chosen
    if unit in METRES:
        return METRES[unit]
    axes = CRS(crs).axis_info
    if len(axes) > 2:
        return axes[2].unit_conversion_factor
    if "foot" in axes[0].unit_name.lower():
        raise InputError(
            f"The map coordinates of '{name}' are in feet, and nothing says whether its heights are too. "
            "Choose the unit of heights (HEIGHT_UNIT)."
        )
    return 1.0
