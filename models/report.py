"""The training report, written for an agronomist."""

from xml.etree.ElementTree import Element  # nosec B405: only writes

import numpy as np

from ..engine.charts import COLOURS, Chart
from ..engine.messages import count, listing
from ..engine.page import Page
from ..engine.table import group_rows
from .model import SIMULATED, Model
from .predictors import Blend
from .samples import Samples
from .scores import all_scores, pearson, r2, rmse
from .validation import Validation, labels_of, within_dates

SCORE_NAMES = {
    "r2": "R²",
    "rmse": "RMSE",
    "nrmse": "RMSE / mean",
    "mae": "MAE",
    "r": "Pearson r",
    "tau": "Weighted tau",
}


def agreement_chart(measured: np.ndarray, predicted: np.ndarray, label: str, series: np.ndarray | None) -> Element:
    both = np.concatenate([measured, predicted])
    chart = Chart(both, both, f"Measured {label}", f"Predicted {label}", size=(440, 420))
    chart.line(chart.x_ticks[[0, -1]], chart.x_ticks[[0, -1]])
    if series is None or len(set(series)) > len(COLOURS):
        return chart.points(measured, predicted).svg
    for colour, name in zip(COLOURS, sorted(set(series))):
        chart.points(measured[series == name], predicted[series == name], colour, name)
    return chart.svg


def score_table(page: Page, measured: np.ndarray, predictions: dict[str, np.ndarray]) -> None:
    scores = {name: all_scores(measured, predicted) for name, predicted in predictions.items()}
    page.table(
        ["", *SCORE_NAMES.values()], ([name, *(own[key] for key in SCORE_NAMES)] for name, own in scores.items())
    )


def training_report(model: Model, samples: Samples, result: Validation) -> Page:
    y, page = samples.data.y, Page(f"Model of {model.trait}")
    if model.simulated:
        page.verdict(SIMULATED, "doubtful")
    page.verdict(model.verdict, model.grade)

    page.heading("Measured against predicted")
    page.paragraph(
        f"The {len(y):,} samples were divided into {result.folds.max() + 1} folds by {samples.grouped_by}. Each point "
        "was predicted by a model that had not seen its fold. On the line, prediction and measurement agree."
    )
    dates = labels_of(samples, "date")
    label = f"{model.trait} ({model.unit})" if model.unit else model.trait
    page.charts(agreement_chart(y, result.predicted, label, labels_of(samples, "trial") if dates is None else dates))

    page.heading("Beside simpler guesses")
    page.paragraph(
        "RMSE is the typical error, in the trait's unit. R² is the share of the variation explained: 1 is perfect "
        "and 0 is no better than the mean. Weighted tau is the agreement in rank, above all among the best plots."
    )
    score_table(page, y, {"This model": result.predicted, **result.baselines})
    for column, predicted in result.left_out.items():
        _left_out(page, samples, column, result.predicted, predicted)
    _correlations(page, samples)
    _method(page, model)
    return page


def _left_out(page: Page, samples: Samples, column: str, usual: np.ndarray, unseen: np.ndarray) -> None:
    y = samples.data.y
    page.heading(f"Within a {column}, and on a new one")
    if column == "date":
        page.paragraph(
            "Between plots on the same date, which is what ranking them needs, R² is "
            f"{within_dates(samples, usual):.2f}."
        )
    page.paragraph(
        f"With each {column} left out of training, R² is {r2(y, unseen):.2f}. Expect errors like those in the last "
        f"two columns on a new {column}."
    )
    rows = sorted(group_rows(samples.rows.text(column)).items())
    page.table(
        [column.capitalize(), "Samples", "R²", "RMSE", "RMSE if left out", "Bias if left out"],
        (
            [
                name,
                len(i),
                r2(y[i], usual[i]),
                rmse(y[i], usual[i]),
                rmse(y[i], unseen[i]),
                float((unseen - y)[i].mean()),
            ]
            for name, i in rows
        ),
    )


def _correlations(page: Page, samples: Samples) -> None:
    x, y = samples.data.x, samples.data.y
    found = {
        name: pearson(column[column == column], y[column == column]) for name, column in zip(samples.data.names, x.T)
    }
    strongest = sorted((name for name in found if found[name] == found[name]), key=lambda name: -abs(found[name]))[:10]
    page.heading("Features that follow the trait most closely")
    page.table(["Feature", "Pearson r"], ([name.replace("@", " on "), found[name]] for name in strongest))


def _method(page: Page, model: Model) -> None:
    page.heading("Method")
    method = f"'{model.method}'"
    if isinstance(model.predictor, Blend):
        parts = sorted(zip(model.predictor.weights, model.predictor.names), reverse=True)
        method += ", which came out as " + " + ".join(f"{w:.2f} × {name}" for w, name in parts if abs(w) >= 0.005)
    flights = f", on each of the flights of {listing(model.timeline.dates, 20)}" if model.timeline else ""
    page.paragraph(
        f"The method was {method}. It used {count(len(model.features), 'feature')} "
        f"({listing(model.features, 12)}){flights}. Scaling, gap filling and tuning were repeated inside each fold. "
        "The 90% intervals come from the held-out errors, so they hold for samples like these, not for another site "
        "or season."
    )
