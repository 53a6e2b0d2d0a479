"""Which columns are features, and how they were measured.

The `measured_with` column holds JSON: settings by entry. An entry is a kind of measurement (`spectral`). Where two
sensors gave the same kind, each has its own (`spectral_rgb`), which owns the columns that end in that sensor's name
and those that it lists as `unshared`.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from ..table import Table

COLUMN = "measured_with"
BETWEEN_FILES = "\n"  # in the `source` of a flight that has a file per band
Settings = dict[str, dict[str, Any]]
_STATISTIC = r"p\d\d|min|max|mean|median|sd|cv|skewness|kurtosis"
# Closed lists where a field book could use the same prefix: a measured `height_cm` must never pass for a feature.
_PATTERNS = {
    "spectral": r"band_\w+|wl_\d\w*|vi_\w+",
    "window": r"tex_\w+",
    "glcm": r"glcm_\w+",
    "shape": r"shape_\w+",
    "thermal": rf"temp_({_STATISTIC}|minus_air|cwsi)(_\w+)?",
    "height": rf"height_({_STATISTIC}|relief|cover|volume|voxels|pla|pai|pad)(_\w+)?"
    rf"|intensity_({_STATISTIC}|density)(_\w+)?",
}
_KINDS = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()))


def kind_of(column: str) -> str | None:
    """The kind of measurement that writes a column of this name."""
    match = _KINDS.fullmatch(column)
    return next(kind for kind in _PATTERNS if match[kind]) if match else None


def listed_name(column: str) -> str:
    """A cube's hundreds of columns are listed as one."""
    return "wl_" if column.startswith("wl_") else column


def entry_of(column: str, settings: Settings) -> str | None:
    """The entry that describes a column; None for one that was not measured by FieldTraits or imported as a feature."""
    kind = kind_of(column)
    fitting = [
        entry
        for entry, values in settings.items()
        if entry.partition("_")[0] == kind
        and (column.endswith(entry[len(kind) :]) or listed_name(column) in values.get("unshared", ()))
    ]
    entry = max(fitting, key=len, default=None)
    return None if entry is None or column in settings[entry].get("not_features", ()) else entry


def encode(settings: Settings) -> str:
    return json.dumps(settings, separators=(",", ":"), ensure_ascii=False)


def row_settings(table: Table) -> list[Settings]:
    """Each row's settings. Rows that were measured alike share one object."""
    texts = table.text(COLUMN) if COLUMN in table else [""] * len(table)
    parsed = {text: _decode(text) for text in set(texts)}
    return [parsed[text] for text in texts]


def _decode(text: str) -> Settings:
    try:
        settings = json.loads(text)
    except ValueError:
        return {}
    return settings if isinstance(settings, dict) and all(isinstance(s, dict) for s in settings.values()) else {}


def distinct(settings: Iterable[Settings]) -> list[Settings]:
    return list({id(each): each for each in settings}.values())


def feature_entries(table: Table) -> dict[str, str]:
    """The table's feature columns, each with its entry."""
    settings = {entry: values for each in distinct(row_settings(table)) for entry, values in each.items()}
    entries = {name: entry_of(name, settings) for name in table.columns}
    return {name: entry for name, entry in entries.items() if entry}


def plain_name(column: str, entry: str) -> str:
    """A column's name without the suffix of its entry's sensor."""
    return column.removesuffix(entry[len(entry.partition("_")[0]) :])


def plain_names(table: Table, entry: str) -> dict[str, str]:
    """An entry's columns by their plain names."""
    return {plain_name(name, entry): name for name, own in feature_entries(table).items() if own == entry}


def best_sensor(table: Table, preferred: Sequence[str]) -> str:
    """The spectral entry of the first of these kinds of camera that the table has, or ''."""
    kinds: dict[str, str] = {}
    for entry in dict.fromkeys(own for own in feature_entries(table).values() if own.startswith("spectral")):
        names = plain_names(table, entry)
        cube = any(name.startswith("wl_") for name in names)
        kinds.setdefault("hyperspectral" if cube else "multispectral" if "band_nir" in names else "rgb", entry)
    return next((kinds[kind] for kind in preferred if kind in kinds), "")


def excluding(table: Table, names: Iterable[str]) -> Table:
    """Record that these columns of the user's are not features, for those that are named like one."""
    alike = [name for name in names if kind_of(name)]
    if not alike or COLUMN not in table:
        return table
    settings = row_settings(table)
    for each in distinct(settings):
        for entry, values in each.items():
            if own := [name for name in alike if kind_of(name) == entry.partition("_")[0]]:
                values["not_features"] = sorted({*values.get("not_features", ()), *own})
    column = table[COLUMN].copy()
    column[:] = [encode(each) for each in settings]
    return table.adding({COLUMN: column})
