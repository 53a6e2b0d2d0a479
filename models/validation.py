"""A method's record on samples that it has not seen, beside what simpler guesses achieve."""

from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from ..engine.kernel import in_threads
from ..engine.messages import count, progress
from ..engine.page import figure
from ..engine.table import group_rows
from .folds import Method, grouped_folds
from .linear import ridge
from .predictors import Predictor
from .samples import Samples
from .scores import centred_within, r2, rmse

ENOUGH_SAMPLES = 30
MAX_LEFT_OUT = 8  # More dates or trials than this are left out in five batches.
MEAN, DATE, RIDGE = "The mean of the training samples", "Knowing only the date", "Ridge regression"


@dataclass(frozen=True)
class Validation:
    predictor: Predictor
    """Fitted to all samples."""
    folds: np.ndarray
    predicted: np.ndarray
    baselines: dict[str, np.ndarray]
    left_out: dict[str, np.ndarray]
    """By 'date' and 'trial', where there are several: each sample as predicted without any of its own."""


def labels_of(samples: Samples, column: str) -> np.ndarray | None:
    """Each sample's date or trial, if there are several."""
    labels = np.array(samples.rows.text(column)) if column in samples.rows else None
    return labels if labels is not None and 1 < len(set(labels)) <= len(labels) / 2 else None


def validate(method: Method, samples: Samples) -> Validation:
    """Every fit sees only its own training rows, so all scaling and tuning happens inside the folds."""
    data, folds = samples.data, samples.data.folds()
    plans: dict[str, tuple[Method, np.ndarray]] = {"model": (method, folds), RIDGE: (ridge, folds)}
    for column in ("date", "trial"):
        if (labels := labels_of(samples, column)) is not None:
            numbers = np.unique(labels, return_inverse=True)[1]
            if np.bincount(numbers).max() <= len(numbers) - 5:
                plans[column] = method, numbers if numbers.max() < MAX_LEFT_OUT else grouped_folds(numbers, data.seed)
    fits = [("model", -1)] + [(name, fold) for name, (_, own) in plans.items() for fold in range(own.max() + 1)]

    def fit(task: tuple[str, int]) -> Predictor:
        own_method, own_folds = plans[task[0]]
        return own_method(data.take(own_folds != task[1]))

    predictions = {name: np.empty(len(data.y)) for name in plans}
    with threadpool_limits(1):  # One fit per core; it also keeps results from depending on the number of cores.
        for done, ((name, fold), predictor) in enumerate(zip(fits, in_threads(fit, fits)), 1):
            progress(done / len(fits))
            if fold < 0:
                final = predictor
            else:
                predictions[name][plans[name][1] == fold] = predictor.predict(data.x[plans[name][1] == fold])
    if data.y.min() >= 0:
        predictions = {name: np.maximum(values, 0) for name, values in predictions.items()}
    baselines = {MEAN: _group_means(data.y, np.zeros(len(folds)), folds)}
    if labels_of(samples, "date") is not None:
        baselines[DATE] = _group_means(data.y, samples.rows.dates().astype(float), folds)
    baselines[RIDGE] = predictions.pop(RIDGE)
    return Validation(final, folds, predictions.pop("model"), baselines, predictions)


def _group_means(y: np.ndarray, times: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Held-out predictions by the training mean of the same time, or of those on either side."""
    predicted = np.empty(len(y))
    for rows in group_rows(folds.tolist()).values():
        known, index = np.unique(np.delete(times, rows), return_inverse=True)
        predicted[rows] = np.interp(times[rows], known, np.bincount(index, np.delete(y, rows)) / np.bincount(index))
    return predicted


def within_dates(samples: Samples, predicted: np.ndarray) -> float:
    """R² of the differences between plots on the same date, which is what ranking them needs."""
    dates = labels_of(samples, "date")
    return np.nan if dates is None else r2(centred_within(samples.data.y, dates), centred_within(predicted, dates))


def verdict(samples: Samples, result: Validation, unit: str) -> tuple[str, str]:
    """What the validation means, in plain words, and its grade: 'good', 'doubtful' or 'bad'."""
    y, unit = samples.data.y, f" {unit}" if unit else ""
    error, score = rmse(y, result.predicted), r2(y, result.predicted)
    record = f"Held out by {samples.grouped_by}, its typical error is {figure(error)}{unit} (R² {score:.2f})."
    if len(y) < ENOUGH_SAMPLES:
        return (
            f"Too few samples to judge this model: {count(len(y), 'sample')}, where at least {ENOUGH_SAMPLES} are "
            f"needed. {record}",
            "bad",
        )
    if DATE in result.baselines and r2(y, by_date := result.baselines[DATE]) > 0.1 and error > 0.95 * rmse(y, by_date):
        return (
            "This model is no better than knowing the date, which alone gives an error of "
            f"{figure(rmse(y, by_date))}{unit}. Do not use it to compare plots. {record}"
        ), "bad"
    if score < 0.1:
        return f"This model is no better than guessing the mean. Do not use it. {record}", "bad"
    doubts = ["it explains less than half of the differences between samples"] if score < 0.5 else []
    if (within := within_dates(samples, result.predicted)) < 0.3:
        doubts.append(f"it is weak at telling plots apart on one date (R² {within:.2f})")
    for column, predicted in result.left_out.items():
        if rmse(y, predicted) > 1.5 * error:
            doubts.append(f"on a {column} that it has not seen, the error grows to {figure(rmse(y, predicted))}{unit}")
    if doubts:
        return f"This model has skill, but {', and '.join(doubts)}. {record}", "doubtful"
    return f"This model predicts well on samples like those it learnt from. {record}", "good"
