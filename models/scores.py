"""How well predictions agree with measurements."""

import numpy as np

from ..engine.table import group_rows


def rmse(measured: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((measured - predicted) ** 2)))


def r2(measured: np.ndarray, predicted: np.ndarray) -> float:
    """1 − SSE/SST, which is negative for predictions that are worse than the mean."""
    return 1 - rmse(measured, predicted) ** 2 / float(measured.var()) if np.ptp(measured) else np.nan


def pearson(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if len(first) > 1 and np.ptp(first) and np.ptp(second) else np.nan


def weighted_tau(measured: np.ndarray, predicted: np.ndarray, lower_is_better: bool = False) -> float:
    """Agreement in rank, weighted towards the best plots (Vigna 2015)."""
    from scipy.stats import weightedtau

    sign = -1 if lower_is_better else 1
    return float(weightedtau(sign * measured, sign * predicted).statistic) if len(measured) > 1 else np.nan


def all_scores(measured: np.ndarray, predicted: np.ndarray, lower_is_better: bool = False) -> dict[str, float]:
    error, mean = rmse(measured, predicted), float(measured.mean())
    return {
        "r2": r2(measured, predicted),
        "rmse": error,
        "nrmse": error / abs(mean) if mean else np.nan,
        "mae": float(np.abs(measured - predicted).mean()),
        "bias": float((predicted - measured).mean()),
        "r": pearson(measured, predicted),
        "tau": weighted_tau(measured, predicted, lower_is_better),
    }


def centred_within(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each value less the mean of those with its label."""
    centred = values.astype(float)
    for rows in group_rows(labels.tolist()).values():
        centred[rows] -= values[rows].mean()
    return np.where(np.abs(centred) > 1e-12 * np.abs(values).max(), centred, 0)
