"""Views of bands that do not depend on their brightness: band-pair indices, and the slopes of spectra."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from ...engine.features.smoothing import local_cubics
from ...engine.table import group_rows
from .folds import Data
from .predictors import Transform
from .transforms import Chain, Select, SideBySide, standardised

MAX_POINTS = 240  # to which the spectra of all dates together are thinned
PAIRED = 12  # bands of a spectrum that form pairs
_BAND = re.compile(r"band_[a-z0-9]+(?![a-z0-9]|_(?:sd|min|max|median|p\d\d)(?![a-z]))(.*)")
_WAVELENGTH = re.compile(r"wl_(\d+)(?:_(\d+))?(.*)")


@dataclass
class Contrasts(Transform):
    """The normalised difference of each pair of columns."""

    def apply(self, x: np.ndarray) -> np.ndarray:
        first, second = (x[:, side] for side in np.triu_indices(x.shape[1], 1))
        return (first - second) / (np.abs(first) + np.abs(second) + 1e-300)


@dataclass
class Spectrum(Transform):
    """Weighted sums over a spectrum, which may first be divided by its mean level."""

    columns: np.ndarray
    weights: np.ndarray
    levelled: bool = False
    paired: bool = False

    def apply(self, x: np.ndarray) -> np.ndarray:
        values = x[:, self.columns]
        if (gaps := np.isnan(values)).any():  # A lost band takes its neighbours' value.
            for row in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
                known = np.flatnonzero(~gaps[row])
                values[row] = np.interp(np.arange(len(self.columns)), known, values[row, known])
        if self.levelled:
            values = values / (np.abs(values).mean(axis=1, keepdims=True) + 1e-300)
        return Contrasts().apply(values @ self.weights) if self.paired else values @ self.weights


def spectra_in(names: list[str]) -> list[tuple[np.ndarray, tuple[float, ...]]]:
    """For each sensor and date, its columns in the order of their wavelengths, and these."""
    found = [(m[3], float(f"{m[1]}.{m[2] or 0}"), i) for i, m in enumerate(map(_WAVELENGTH.fullmatch, names)) if m]
    spectra = [sorted(found[row][1:] for row in rows) for rows in group_rows(each[0] for each in found).values()]
    return [(np.array([i for _, i in own]), tuple(nm for nm, _ in own)) for own in spectra if len(own) > PAIRED]


def _band_sets(names: list[str]) -> list[np.ndarray]:
    found = [(m[1], i) for i, m in enumerate(map(_BAND.fullmatch, names)) if m]
    sets = group_rows(suffix for suffix, _ in found).values()
    return [np.array([found[row][1] for row in rows]) for rows in sets if 1 < len(rows) <= 15]


@cache
def _sums(wavelengths: tuple[float, ...], points: int, derivative: int) -> np.ndarray:
    """Weights (band, point) that give a spectrum's smooth value, or its slope, at evenly spread bands."""
    places = np.unique(np.linspace(0, len(wavelengths) - 1, points).round().astype(int))
    half = min(max(len(wavelengths) // len(places), 4), (len(wavelengths) - 1) // 2)
    return local_cubics(np.array(wavelengths), places, half, derivative)


def has_bands(names: list[str]) -> bool:
    return bool(spectra_in(names) or _band_sets(names))


def _view(data: Data, derivative: int, levelled: bool, pairs: bool) -> Transform:
    spectra = spectra_in(data.names)
    points = max(MAX_POINTS // max(len(spectra), 1), 3 * PAIRED)
    others = np.setdiff1d(np.arange(len(data.names)), [i for columns, _ in spectra for i in columns])
    parts: list[Transform] = [Select(others)]
    parts += [Spectrum(columns, _sums(nm, points, derivative), levelled) for columns, nm in spectra]
    if pairs:
        parts += [Spectrum(columns, _sums(nm, PAIRED, 0), paired=True) for columns, nm in spectra]
        parts += [Spectrum(columns, np.eye(len(columns)), paired=True) for columns in _band_sets(data.names)]
    return standardised(SideBySide(parts), data)


def levels(data: Data) -> Transform:
    """The features as they are, with spectra smoothed and thinned."""
    return _view(data, 0, False, False)


def ratios(data: Data) -> Transform:
    """With band-pair indices, and the slopes of spectra that are brought to one brightness."""
    return _view(data, 1, True, True)


def slopes(data: Data) -> Transform:
    return _view(data, 1, False, False)


def whitened(columns: np.ndarray, data: Data) -> Transform:
    """Bands less what they share, each staying in its place (ZCA). A network is slow to find small differences."""
    scaled = standardised(Select(columns), data)
    x = scaled.apply(data.x)
    variances, axes = np.linalg.eigh(x.T @ x / len(x))
    return Chain([scaled, Spectrum(np.arange(len(columns)), axes / np.sqrt(variances.clip(0) + 1e-5) @ axes.T)])
