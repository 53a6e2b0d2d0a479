"""Leaf area index from indices, textures and texture indices, by stacking."""

from typing import Any

from ...engine.features import provenance
from ...engine.page import Page
from ...engine.table import Table
from ..estimators import each_trait
from ..learners.folds import Data
from ..learners.linear import RIDGE
from ..learners.methods import blend, candidates, learners, using
from ..learners.similarity import SVR
from ..learners.textures import best_indices, screened, with_texture_indices
from ..learners.tuning import Fitted, Tuner
from ..samples import Needs, Task, gather
from ..scores import pearson
from ..training import Recipe, Trained, method_name, train
from ..traits import amount
from ..validation import Validation
from .choosing import of_best_sensor, of_kind

PAPER = (
    "Estimating Maize Leaf Area Index Using Multi-Source Features Derived from UAV Multispectral Imagery and Machine "
    "Learning Models"
)
INDICES = {
    f"vi_{name}" for name in ("gndvi", "ndvi", "dvi", "rvi", "osavi", "savi", "evi", "vari", "exg", "exr", "cire")
}


def _auto(data: Data) -> Fitted:
    fits = candidates(data)
    if any(name.startswith("tex_") for name in data.names):
        tuner = Tuner(data, with_texture_indices)
        fits |= {
            "ridge regression with texture indices": tuner.tune(RIDGE),
            "SVR with texture indices": tuner.tune(SVR),
        }
    return blend(fits, data)


def _texture_indices(page: Page, result: Validation) -> None:
    lesson = result.samples.lesson
    if indices := best_indices(data := lesson.data(lesson.y[:, 0])):
        page.heading("The best texture indices")
        page.paragraph("These are the best on all samples, so their r flatters. Each fold made its own search.")
        found = {
            name: pearson(v[v == v], data.y[v == v])
            for name, v in zip(indices.names(data.names), indices.apply(data.x).T)
        }
        page.table(["Index", "Pearson r"], sorted(found.items(), key=lambda item: -abs(item[1])))


def train_lai(table: Table, target: str, **options: Any) -> Trained:
    """The options are those of `Task`. The paper's methods use its indices and the textures; `auto` adds bands."""
    task = Task(**{"unit": "m²/m²", **options})
    sensors = ("multispectral", "hyperspectral", "rgb")
    spectral = of_best_sensor(table, sensors, lambda name: name in INDICES or name.startswith("band_"))
    complete = provenance.best_sensor(table, sensors[:2]) and spectral
    needs = Needs(features=spectral + of_kind(table, "tex_") if complete else (), may_be_seasonal=False)
    samples = gather(table, [amount(table, target, task.unit)], task, needs)

    def in_paper(name: str) -> bool:
        return bool(task.features) or not name.startswith("band_") or not any(n.startswith("vi_") for n in spectral)

    methods = {name: each_trait(using(in_paper, learner)) for name, learner in learners(with_texture_indices).items()}
    lesson, rivals = samples.lesson.keeping(in_paper), {}
    if 0 < sum(name.startswith("tex_") for name in lesson.names) < len(lesson.names):
        shown = "stack_svr" if task.method == "auto" else task.method
        simple, label = each_trait(learners(screened)[shown]), method_name(shown)
        rivals = {f"{label}: with texture indices": (methods[shown], lesson)} if task.method == "auto" else {}
        rivals[f"{label}: indices and textures"] = simple, lesson
        rivals[f"{label}: indices alone"] = simple, lesson.keeping(lambda name: not name.startswith("tex_"))
    recipe = Recipe(methods | {"auto": each_trait(_auto)}, paper=PAPER, rivals=rivals, section=_texture_indices)
    return train(samples, recipe, task)
