"""Growth stage from images of the plots and thermal time."""

from functools import partial
from typing import Any

import numpy as np

from ...engine.features import provenance
from ...engine.messages import InputError, log
from ...engine.page import Page
from ...engine.rasters.bands import BROAD
from ...engine.season import thermal
from ...engine.table import Table
from ..deep.network import Schedule, has_torch, train_network
from ..development import in_sequence
from ..intake import Pictures
from ..learners.transforms import Select, standardised
from ..lesson import Learnt, Lesson
from ..samples import Needs, Task, gather
from ..targets import Stage
from ..training import Recipe, Trained, simple_methods, train
from ..traits import growth_stage
from ..validation import Validation
from .choosing import of_best_sensor, of_kind, with_network

PAPER = (
    "Monitoring Maize Phenology Using Multi-Source Data by Integrating Convolutional Neural Networks and Transformers"
)
SIZES = {"default": (8, 96), "paper": (64, 224)}  # the stem's channels, and the images' side in pixels
SENSORS = ("multispectral", "rgb", "hyperspectral")
VARIANTS: dict[str, dict[str, Any]] = {
    "multi_hybrid": {},
    "cnn_only": {"layers": 0},
    "transformer_only": {"convolutions": False},
    "fewer_layers": {"layers": 3},
    "no_gdd": {"gdd": False},
    "no_thermal": {"heat": False},
}


def _pictures(table: Table, optical: list[str], size: int) -> list[Pictures]:
    """The images behind the table's features: none for a table that was made elsewhere."""
    entry, ways = provenance.best_sensor(table, SENSORS), provenance.distinct(provenance.row_settings(table))
    found = []
    if table.geometry is not None and any("pixel_size" in way.get(entry, {}) for way in ways):
        names = provenance.plain_names(table, entry)
        found.append(Pictures(optical[0], [band for band in BROAD if f"band_{band}" in names] or list(BROAD), size))
    return found + [
        Pictures(name, ["thermal"], size) for name in of_kind(table, "temp_mean")[:1] if table.geometry is not None
    ]


def _network(
    lesson: Lesson,
    pictures: list[Pictures],
    width: int,
    schedule: Schedule,
    gdd: bool = True,
    heat: bool = True,
    **sizes: Any,
) -> Learnt:
    used = [i for i, own in enumerate(pictures) if heat or own.bands != ["thermal"]]
    if not used:
        raise InputError(
            "This method needs images, and the table names no flight to take them from. Choose 'auto' or 'forest'."
        )
    columns = np.flatnonzero([gdd and name == thermal.COLUMN for name in lesson.names])
    feed = standardised(Select(columns), lesson.data(lesson.y[:, 0]))
    sizes |= {"bands": [len(pictures[i].bands) for i in used], "width": width, "numbers": len(columns)}
    return train_network(lesson, "multi_hybrid", sizes, [feed], schedule, images=used)


def _dates_section(page: Page, result: Validation) -> None:
    lesson, target = result.samples.lesson, result.samples.lesson.targets[0]
    if not isinstance(target, Stage) or np.isnan(lesson.inputs.days).any():
        return
    rated, predicted = (
        in_sequence(target, v, lesson.inputs)[1] for v in (lesson.y[:, 0], target.values(result.estimates[:, 0]))
    )
    gaps = (predicted - rated)[np.unique(lesson.inputs.plots, return_index=True)[1]]
    rows = [(name, own[np.isfinite(own)]) for name, own in zip(target.classes[1:], gaps.T) if np.isfinite(own).any()]
    if rows:
        page.heading("The date on which each stage is reached")
        page.paragraph(
            "Both the predicted and the rated date are interpolated between a plot's flights, so neither is known more "
            "finely than the flights are spaced. For maize, flowering is silking."
        )
        page.table(
            ["Stage", "Plots", "Mean error (days)", "Late by (days)"],
            ([n, len(g), float(np.abs(g).mean()), float(g.mean())] for n, g in rows),
        )


def train_phenology(
    table: Table,
    target: str,
    *,
    crop: str = "auto",
    day_zero: str = "",
    size: str = "default",
    epochs: int = 30,
    **options: Any,
) -> Trained:
    """`target` holds ratings, or the day on which each plot reached a stage. The other options are those of `Task`."""
    task, (width, pixels) = Task(**options), SIZES[size]
    optical = of_best_sensor(table, SENSORS, lambda name: not name.startswith("wl_"))
    deep = bool(set(VARIANTS) & {task.method, *task.compare}) or (task.method == "auto" and has_torch())
    pictures = _pictures(table, optical, pixels) if deep else []
    also = [own.feature for own in pictures] + [thermal.COLUMN] * (thermal.COLUMN in table)
    needs = Needs(features=optical + of_kind(table, "temp_mean"), also=also, may_be_seasonal=False, pictures=pictures)
    samples = gather(table, [growth_stage(table, target, crop, day_zero)], task, needs)
    if thermal.COLUMN not in table:
        log.warning("The table has no thermal time, which tells much about the stage. Add it with Thermal time.")

    schedule = Schedule(epochs, batch=16, rate=2e-3 if size == "default" else 2e-4, mirrored=True)
    methods = simple_methods("phenology")
    methods |= {
        name: partial(_network, pictures=pictures, width=width, schedule=schedule, **own)
        for name, own in VARIANTS.items()
    }
    if task.method == "auto" and (pictures or not deep):
        methods["auto"] = with_network(methods["auto"], "multi_hybrid", methods["multi_hybrid"])
    elif task.method not in VARIANTS:
        samples.intake.pictures = []  # Only rivals see them, so the saved model needs none.
    return train(samples, Recipe(methods, ["forest"], PAPER, section=_dates_section), task)
