"""Smoothing of plot spectra."""

import numpy as np

from ..messages import log

ORDER = 3


def savitzky_golay(spectra: np.ndarray, wavelengths: np.ndarray, width: float) -> np.ndarray:
    """Spectra (band, plot) with each band replaced by a cubic fitted over about `width` nm (Savitzky and Golay 1964).

    The fit uses the true wavelengths, so uneven steps do no harm. The ends take the first and last whole window.
    """
    order = np.argsort(wavelengths)
    half = min(round((width / np.median(np.diff(wavelengths[order])) - 1) / 2), (len(order) - 1) // 2)
    if 2 * half <= ORDER:
        log.warning(f"The bands are too far apart to be smoothed over {width:g} nm, so they are left as they are.")
        return spectra
    smooth = np.empty_like(spectra)
    for rank, band in enumerate(order):
        first = min(max(rank - half, 0), len(order) - 2 * half - 1)
        window = order[first : first + 2 * half + 1]
        powers = np.vander((wavelengths[window] - wavelengths[band]) / width, ORDER + 1, increasing=True)
        smooth[band] = np.linalg.pinv(powers)[0] @ spectra[window]
    return np.where(np.isnan(smooth), spectra, smooth)
