"""Sorting a season's files into flights."""

import datetime as dt
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..calibration.prepare import prepare_flight
from ..clouds.files import is_cloud
from ..messages import InputError, listing, log
from ..rasters.bands import BROAD, name_in
from ..rasters.files import data_file, open_raster, source_files
from ..rasters.flight import read_header
from ..rasters.identity import PREPARE, with_alpha
from ..source import Source, date_from_path, parse_day
from ..table import group_rows
from .provenance import BETWEEN_FILES

ANY_DAY = "2000-01-01"  # for a flight whose date does not matter, as files are paired by date
SUFFIXES = (".tif", ".tiff", ".vrt", ".hdr", ".las", ".laz")
_KINDS = {
    "terrain": r"dtm|terrain|bare ?soil",
    "surface": r"dsm|dem|surface|chm|canopy height",
    "derived": r"vi|ndvi|ndre|gndvi|index",
}


@dataclass(frozen=True)
class Found:
    kind: str
    """'optical', 'thermal', 'surface', 'terrain' or 'cloud'."""
    date: dt.date | None
    sources: list[Source]
    origin: str = ""
    """The files behind a stack that will not last."""

    @property
    def name(self) -> str:
        return listing((source.name for source in self.sources), 2)


def files_in(folder: str | Path) -> list[Source]:
    """The rasters and clouds in and below a folder, less those that a VRT there already shows."""
    if not Path(folder).is_dir():
        raise InputError(f"The folder '{folder}' does not exist.")
    paths = [p for p in sorted(Path(folder).rglob("*")) if p.suffix.lower() in SUFFIXES and p.is_file()]
    paths = [p for p in paths if not any(part.startswith(".") for part in p.relative_to(folder).parts)]
    shown = set()
    for path in (path for path in paths if path.suffix.lower() == ".vrt"):
        with open_raster(str(path)) as dataset:
            shown |= {Path(name).resolve() for name in source_files(dataset)}
    # QGIS leaves an indexed copy beside each point cloud that it has drawn.
    shown |= {path.with_suffix(".copc.laz").resolve() for path in paths if is_cloud(path.name)}
    return [Source(str(path)) for path in paths if Path(data_file(str(path))).resolve() not in shown]


def kind_and_date(source: Source) -> tuple[str, dt.date | None]:
    if is_cloud(source.path):
        return "cloud", date_from_path(source.path)
    flight = with_alpha(read_header(source))
    bands = [band for band in flight.bands if band.name != "alpha"]
    with open_raster(source.path) as dataset:
        texts = [
            re.sub(r"[^a-z]+", " ", text.lower()) for text in (dataset.descriptions[0] or "", Path(source.name).stem)
        ]
    said = next((kind for text in texts for kind, words in _KINDS.items() if re.search(rf"\b({words})\b", text)), "")
    if texts[0].startswith("vi "):
        return "derived", flight.date
    if len(bands) > 1:
        return "optical" if all(band.known for band in bands) else "unknown", flight.date
    name = bands[0].name or (not said and name_in(Path(source.name).stem))
    return "band" if name in BROAD else "thermal" if name == "thermal" else said or "unknown", flight.date


def sort_flights(sources: Sequence[Source], scratch: Path, date: str | None = None) -> list[Found]:
    """Files of single bands are stacked, per folder and date, in `scratch`. The clouds of one date are one flight.

    `date` overrules what the files tell.
    """
    kinds = [(kind, parse_day(date) or day) for kind, day in map(kind_and_date, sources)]
    if unknown := [source.name for source, (kind, _) in zip(sources, kinds) if kind == "unknown"]:
        raise InputError(
            f"Nothing says what these files hold: {listing(unknown)}. Name their bands with {PREPARE}, put 'dsm', "
            "'dtm' or 'thermal' in their names, or leave them out."
        )
    keys = [
        (kind, day, Path(source.path).parent if kind == "band" else None if kind == "cloud" else source)
        for source, (kind, day) in zip(sources, kinds)
    ]
    flights = []
    for number, ((kind, day, _), rows) in enumerate(group_rows(keys).items()):
        found = Found(kind, day, [sources[row] for row in rows])
        if kind == "band":
            stack = scratch / f"{number}" / f"{Path(found.sources[0].name).stem}.vrt"
            stack.parent.mkdir()
            prepare_flight([*found.sources], stack)
            found = Found(
                "optical",
                day,
                [Source(str(stack))],
                BETWEEN_FILES.join(str(Path(s.path).absolute()) for s in found.sources),
            )
        if kind == "derived":
            log.info(f"'{found.name}' is an index map, and is left out.")
        else:
            flights.append(found)
    if undated := [found.name for found in flights if found.date is None and found.kind != "terrain"]:
        raise InputError(
            f"These have no date: {listing(undated)}. Put it in the file's or folder's name, as in 2024-07-06."
        )
    return flights
