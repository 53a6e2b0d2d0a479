"""One trait of one trial and date, by the SpATS model (Rodríguez-Álvarez et al. 2018)."""

from dataclasses import dataclass, field

import numpy as np
from scipy import linalg, sparse

from ..messages import InputError
from .design import Design, indicators
from .mixed import GENOTYPE, MixedModel
from .surface import surface

FEWEST_FREEDOM = 3
FEWEST_FOR_TREND = 20  # plots
SUSPECT = 3.5  # standard errors


@dataclass
class Analysis:
    variances: dict[str, float]
    trend: np.ndarray
    residuals: np.ndarray
    suspect: np.ndarray
    heritability: float = np.nan
    genotypes: dict[str, np.ndarray] = field(default_factory=dict)
    """Columns: name, plots, mean, blup, blup_se, blue and blue_se."""
    treatments: dict[str, np.ndarray] = field(default_factory=dict)
    """Columns: name, plots, mean, se and sed."""
    mean: float = np.nan


def _contrasts(labels: np.ndarray | None, length: int) -> np.ndarray:
    """Effects that sum to zero, so that the intercept is the mean of the levels."""
    levels = np.ones((length, 1)) if labels is None else indicators(labels)
    return levels[:, :-1] - levels[:, -1:]


def _full_rank(columns: np.ndarray) -> bool:
    return not columns.size or np.linalg.matrix_rank(columns, 1e-7) == columns.shape[1]


def _check(y: np.ndarray, design: Design, factors: np.ndarray) -> None:
    kinds = [own for own in (design.genotype, design.treatment) if own is not None]
    if all(len(set(own)) < 2 for own in kinds):
        raise InputError("there is only one genotype or treatment, so there is nothing to compare")
    if not np.ptp(y):
        raise InputError("it is the same in every plot")
    if len(y) - (0 if design.genotype is None else len(set(design.genotype)) - 1) - factors.shape[1] < FEWEST_FREEDOM:
        raise InputError(
            "too few plots are replicates of another, so genotype and chance cannot be told apart. Replicate some "
            "entries, or add repeated checks"
        )
    if not _full_rank(factors):
        raise InputError("the treatments coincide with the replicates, so their effects cannot be told apart")
    if design.treatment is not None and len(set(design.treatment)) > 1:
        strips = {"block": design.block} | (
            dict(zip(("row", "column"), design.places.T)) if design.places is not None and design.lines else {}
        )
        for name, own in strips.items():
            if own is not None and 1 < len(set(own)) == len(set(design.treatment)) == len(
                set(zip(own, design.treatment))
            ):
                raise InputError(f"each treatment fills one {name}, so it is not replicated")


def analyse(y: np.ndarray, design: Design, segments: int) -> Analysis:
    """Raises InputError, with the reason as a clause, where the design cannot be estimated."""
    treatments = _contrasts(design.treatment, len(y))
    factors = np.hstack([np.ones((len(y), 1)), treatments, _contrasts(design.replicate, len(y))])
    _check(y, design, factors)
    plane, random = np.empty((len(y), 0)), {} if design.block is None else {"block": indicators(design.block)}
    if design.places is not None and len(y) >= FEWEST_FOR_TREND:
        plane, smooth = surface(design.places[:, 0], design.places[:, 1], segments)
        lines = {
            name: indicators(own)
            for name, own in zip(("row", "column"), design.places.T)
            if design.lines and 2 < len(set(own)) < len(y)
        }
        random |= smooth | lines
        for column in reversed(range(plane.shape[1])):  # Replicates laid side by side may already hold the slope.
            if not _full_rank(np.hstack([factors, plane[:, column:]])):
                plane = np.delete(plane, column, axis=1)
    fixed = np.hstack([factors, plane - plane.mean(axis=0)])
    names, numbers = np.unique(np.zeros(len(y)) if design.genotype is None else design.genotype, return_inverse=True)
    sums = np.zeros((len(names), fixed.shape[1]))
    np.add.at(sums, numbers, fixed)
    within = (fixed - (sums / np.bincount(numbers)[:, None])[numbers])[:, 1:]
    if not _full_rank(within[:, : treatments.shape[1]]):
        raise InputError("no genotype has several treatments, so their effects cannot be told apart")
    try:
        model = MixedModel(
            y - y.mean(),
            fixed,
            {name: own - own.mean(axis=0) for name, own in random.items()},
            numbers if len(names) > 1 else None,
        )
    except linalg.LinAlgError:
        raise InputError("the design's factors explain one another, or leave no error") from None
    if model.freedom < 1:
        raise InputError(
            "the trend and the design's factors leave nothing to estimate the error from. Use fewer factors, or no "
            "trend"
        )

    trend = model.design[:, factors.shape[1] :] @ model.effects[factors.shape[1] :]
    unexplained = np.sqrt((model.variance - model.estimate(model.members, model.design)[1] ** 2).clip(1e-300))
    variances = {name: model.variance / ratio for name, ratio in model.ratios.items() if "f(" not in name}
    result = Analysis(
        variances | {"residual": model.variance},
        trend,
        model.residuals,
        np.abs(model.residuals) > SUSPECT * unexplained,
    )
    result.mean = float(y.mean() + model.effects[0])
    if design.treatment is not None:
        result.treatments = _treatment_means(model, design.treatment, y.mean())
    if len(names) > 1:
        result.heritability = model.dimensions[GENOTYPE] / (len(names) - 1)
        result.genotypes = {"name": names, "plots": model.counts, "mean": y.mean() + model.totals / model.counts}
        each, intercept = sparse.eye_array(len(names), format="csr"), np.eye(1, len(model.effects))
        for kind in ("blup", "blue"):
            model.solve(genotypes_fixed=kind == "blue" and _full_rank(within))
            values, errors = (
                model.estimate(each, intercept)
                if kind == "blup" or _full_rank(within)
                else np.full((2, len(names)), np.nan)
            )
            result.genotypes |= {kind: y.mean() + values, f"{kind}_se": errors}
    return result


def _treatment_means(model: MixedModel, labels: np.ndarray, level: float) -> dict[str, np.ndarray]:
    """Over all genotypes and replicates alike. `sed` is the mean standard error of a difference."""
    names, plots = np.unique(labels, return_counts=True)
    weights, genotypes = np.zeros((len(names), len(model.effects))), len(model.genetic)
    weights[:, 0], weights[:, 1 : len(names)] = 1, _contrasts(names, len(names))
    means, errors = model.estimate(sparse.csr_array(np.full((len(names), genotypes), 1 / max(genotypes, 1))), weights)
    first, second = np.triu_indices(min(len(names), 60), 1)
    _, gaps = model.estimate(sparse.csr_array((len(first), genotypes)), weights[first] - weights[second])
    return {
        "name": names,
        "plots": plots.astype(float),
        "mean": level + means,
        "se": errors,
        "sed": np.full(len(names), gaps.mean() if len(gaps) else np.nan),
    }
