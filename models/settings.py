"""Whether two sets of features were measured alike."""

from typing import Any

from ..engine.features import provenance
from ..engine.messages import InputError, listing, log
from ..engine.table import Table

Measured = dict[str, list[dict[str, Any]]]
"""By entry, each distinct way in which its features were measured."""
_BOOKKEEPING = ("source", "terrain", "mask_source", "converted_from", "unshared", "not_features")
_UNNAMED = ("multispectral", "hyperspectral", "imported", "table")
_FINE_GRAINED = ("window", "glcm", "shape")  # These describe pixels, so they change with the pixel size.
PIXEL_TOLERANCE = 1.15


def ways_measured(table: Table, features: list[str]) -> Measured:
    """How the table's features were measured, without the paths of the files."""
    ways: Measured = {}
    for settings in provenance.distinct(provenance.row_settings(table)):
        used = {name: provenance.entry_of(name, settings) for name in features}
        for entry in sorted(filter(None, set(used.values()))):
            way = {key: value for key, value in settings[entry].items() if key not in _BOOKKEEPING}
            own = [name for name in used if used[name] == entry]
            formulas = {k: v for k, v in way.pop("formulas", {}).items() if any(n.startswith(f"vi_{k}") for n in own)}
            way |= {"formulas": formulas} if formulas else {}
            if not any(name.startswith("vi_cover") for name in own):
                way.pop("cover", None)
            if way not in ways.setdefault(entry, []):
                ways[entry].append(way)
    return ways


def is_simulated(ways: Measured) -> bool:
    return any(way.get("simulated") for each in ways.values() for way in each)


def differences(entry: str, first: dict[str, Any], second: dict[str, Any]) -> tuple[list[str], list[str]]:
    """What changes the features' meaning, and what may only shift them."""
    grave: list[str] = []
    mild: list[str] = []
    for key in sorted({*first, *second} - {"simulated"}):
        a, b = first.get(key), second.get(key)
        text = f"{key.replace('_', ' ')} {a or 'none'} against {b or 'none'}"
        if key == "pixel_size":
            fine = entry.partition("_")[0] in _FINE_GRAINED
            if a and b and max(a / b, b / a) > (PIXEL_TOLERANCE if fine else 2):
                (grave if fine else mild).append(f"{text} m")
        elif a != b and (a or b):
            unknown = any("pixel_size" not in way and "buffer" not in way for way in (first, second)) and None in (a, b)
            unnamed = key == "sensor" and (a in _UNNAMED or b in _UNNAMED) and "rgb" not in (a, b)
            (mild if key == "buffer" or unknown or unnamed else grave).append(text)
    return grave, mild


def check_consistent(ways: Measured) -> None:
    """Training data may mix cameras and pixel sizes, with a warning, but not masks or units."""
    for entry, each in ways.items():
        grave = {text for way in each[1:] for text in differences(entry, each[0], way)[0]}
        if refused := sorted(text for text in grave if not text.startswith(("sensor", "pixel"))):
            raise InputError(
                f"The {entry} features were not all measured alike: {listing(refused)}. Measure them again."
            )
        if grave:
            log.warning(
                f"The {entry} features differ between flights, which the model may mistake for the trait: "
                f"{listing(grave)}."
            )


def check_matching(model: Measured, table: Measured) -> None:
    """Each way that the table was measured must be one that the model knows."""
    for entry, each in table.items():
        kind = entry.partition("_")[0]
        known = model.get(entry) or [
            way for name, ways in model.items() if name.partition("_")[0] == kind for way in ways
        ]
        found = [
            min((differences(entry, own, way) for own in known), key=lambda d: (len(d[0]), len(d[1])))
            for way in each
            if known
        ]
        if grave := sorted({text for texts, _ in found for text in texts}):
            raise InputError(
                f"The model's {kind} features were measured differently from this table's: {listing(grave)}. "
                "Measure this flight with the model's settings, or train a model for these."
            )
        if mild := sorted({text for _, texts in found for text in texts}):
            log.warning(f"The model's {kind} features differ a little from this table's: {listing(mild)}.")
    if model and not table:
        log.warning(
            "The table does not say how its features were measured, so they cannot be checked against the model's."
        )
