"""Fitting one block of plots to the crop.

Each plot is looked at as two profiles of the crop signal, one along the block's axis and one across it. The block is
placed so that the lines midway between plots fall on soil. The mean profile of its plots then shows what a plot of
this crop looks like, and each plot is matched to that.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from rasterio import Affine

from ..kernel import in_threads, kernel
from ..rasters.sampler import interpolate
from .blocks import Block, neighbours

STEP = 0.025  # m between the samples of a profile
TURNS = np.radians(np.arange(-3, 3.01, 0.05))
OWN_PITCH = 0.45  # No plot moves further than this share of the way to its neighbour.
SURE = 0.5


@dataclass(frozen=True)
class Fit:
    places: np.ndarray
    turn: float
    confidence: np.ndarray
    doubt: str = ""


@kernel("f4[:,::1](f4[:,::1], c16[::1], c16, c16[::1], i8)")
def _sample(image: np.ndarray, centres: np.ndarray, step: complex, breadths: np.ndarray, half: int) -> np.ndarray:
    """Each plot's mean across its breadth, at `half` steps to either side of its centre. All in pixels."""
    profiles = np.empty((len(centres), 2 * half + 1), np.float32)
    for plot in range(len(centres)):
        lines = min(max(int(abs(breadths[plot]) / 2), 3), 32)
        for i in range(2 * half + 1):
            total, found = 0.0, 0
            for line in range(lines):
                point = centres[plot] + (i - half) * step + ((line + 0.5) / lines - 0.5) * breadths[plot]
                value = interpolate(image, point.real, point.imag)
                if value == value:
                    total, found = total + value, found + 1
            profiles[plot, i] = total / found if 2 * found > lines else np.nan
    return profiles


class BlockFitter:
    def __init__(self, block: Block, image: np.ndarray, to_pixels: Affine) -> None:
        """`to_pixels` takes ground metres to the image."""
        self.block, self.image, self.to_pixels = block, image, to_pixels
        self.places, self.turn = block.places.copy(), 0.0
        self.halves = np.maximum(np.round(block.pitch / 2 / STEP).astype(int), 2)

    def windows(self, axis: int, reach: int) -> tuple[np.ndarray, np.ndarray]:
        """(plot, shift, sample): the profile over one pitch at each shift within `reach`; and which plots have data."""

        def pixels(points: np.ndarray) -> np.ndarray:
            columns, rows = self.to_pixels @ (points.real, points.imag)
            return columns + 1j * rows

        along = self.block.axis * np.exp(1j * self.turn) * (1, 1j)[axis]
        origin, ahead, aside = pixels(np.array([0, along, 1j * along]))
        centres, breadths = (
            pixels(self.block.centre + self.block.axis * (self.places @ (1, 1j))),
            (aside - origin) * self.block.sizes[:, 1 - axis],
        )
        parts = np.array_split(np.arange(len(centres)), len(centres) // 200 + 1)
        sampled = in_threads(
            lambda p: _sample(self.image, centres[p], (ahead - origin) * STEP, breadths[p], self.halves[axis] + reach),
            parts,
        )
        profiles = np.concatenate(list(sampled))
        known = np.isfinite(profiles)
        seen = known[:, reach : profiles.shape[1] - reach].mean(axis=1) > 0.7
        profiles = np.where(
            known,
            profiles,
            np.nansum(profiles, axis=1, keepdims=True) / np.maximum(known.sum(axis=1, keepdims=True), 1),
        )
        return sliding_window_view(profiles, 2 * self.halves[axis] + 1, axis=1), seen

    def soil_at_edges(self, axis: int) -> np.ndarray:
        """A template that suits any crop: high in the middle of the pitch, and lowest on its two edges."""
        offsets = np.linspace(-1, 1, 2 * self.halves[axis] + 1)
        template = np.cos(np.pi * offsets) - 1.5 * np.exp(
            -0.5 * ((1 - np.abs(offsets)) * self.block.pitch[axis] / 2 / 0.1) ** 2
        )
        return template - template.mean()

    def fit_block(self, limit: float | None) -> None:
        """Shift and turn all plots together. Without a `limit` in metres, by up to half a pitch."""
        limits = self.block.pitch / 2 if limit is None else np.full(2, limit)
        shift = np.zeros(2)
        for turns in (TURNS, TURNS / 3):
            levers = (self.places - shift)[:, ::-1] * (-1, 1)
            totals, tried = [], []
            for axis in range(2):
                steps = np.arange(
                    np.ceil((-limits[axis] - shift[axis]) / STEP), (limits[axis] - shift[axis]) / STEP + 1e-9
                ).astype(int)
                swings = np.round(turns[:, None] * levers[:, axis] / STEP).astype(int)
                reach = int(np.abs(steps).max(initial=0) + np.abs(swings).max())
                windows, _ = self.windows(axis, reach)
                scores = np.einsum("psk,k->ps", windows, self.soil_at_edges(axis)) / self.halves[axis]
                plots = np.arange(len(scores))[:, None]
                total = np.array([scores[plots, reach + swing[:, None] + steps].sum(axis=0) for swing in swings])
                # Rows repeat, so a further shift must be clearly better than a nearer one.
                moved = np.abs(shift[axis] + steps * STEP) / self.block.pitch[axis]
                lines = np.ptp(self.places[:, axis]) / self.block.pitch[axis] + 1
                totals.append(total - np.abs(total).max() * 0.4 / lines * moved)
                tried.append(steps * STEP)
            merit = totals[0].max(axis=1) + totals[1].max(axis=1)
            best = int((merit - 2e-3 * np.abs(merit).max() * np.abs(np.degrees(turns))).argmax())
            shift += [tried[axis][totals[axis][best].argmax()] for axis in range(2)]
            self.turn += turns[best]
            turned = self.block.places @ (1, 1j) * np.exp(1j * self.turn)
            self.places = np.column_stack([turned.real, turned.imag]) + shift

    def match(self, axis: int, home: np.ndarray, limit: float, learnt: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each plot's best place along one axis within `limit` of its `home`, and how plot-like it looks there."""
        reach = int(np.ceil((limit + np.abs(self.places[:, axis] - home).max()) / STEP)) + 1
        windows, seen = self.windows(axis, reach)
        template = self.soil_at_edges(axis)
        if learnt and seen.any():
            typical = windows[seen, reach].mean(axis=0)
            template = typical + typical[::-1] - 2 * typical.mean()  # Being symmetric, it centres the plot on its crop.
        template = template / (np.linalg.norm(template) or 1)
        scores, plots = np.einsum("psk,k->ps", windows, template), np.arange(len(home))
        candidates = self.places[:, axis, None] + np.arange(-reach, reach + 1) * STEP
        allowed = np.abs(candidates - home[:, None]) <= limit + STEP / 2
        best = np.where(allowed, scores, -np.inf).argmax(axis=1).clip(1, 2 * reach - 1)
        before, peak, after = (scores[plots, best + step] for step in (-1, 0, 1))
        is_peak = seen & (peak >= before) & (peak >= after) & (2 * peak > before + after)
        between = np.where(is_peak, (after - before) / np.where(is_peak, 2 * (2 * peak - before - after), 1), 0)
        likeness = peak / np.maximum(windows[plots, best].std(axis=1) * len(template) ** 0.5, 1e-12)
        strength = peak / max(np.quantile(peak[seen], 0.7) if seen.any() else 1, 1e-12)
        confidence = is_peak * ((likeness - 0.3) / 0.5).clip(0, 1) * ((strength - 0.15) / 0.35).clip(0, 1)
        return (candidates[plots, best] + between * STEP).clip(home - limit, home + limit), confidence

    def from_neighbours(self, shifts: np.ndarray, sure: np.ndarray) -> np.ndarray:
        """The shift that each plot's sure neighbours suggest.

        A planter drifts by the pass, so the neighbours in one line may know better than all those around. Whichever
        kind foretells the sure plots best is used.
        """
        if not sure.any():
            return np.zeros(len(shifts))
        others, offsets = neighbours(self.block.places, self.block.pitch, 48)
        steps = np.abs(offsets) / self.block.pitch
        around = sure[others] / (0.1 + (steps**2).sum(axis=2)) ** 1.5
        guesses = []
        for weights in (around, *(around * np.where(steps[..., axis] < 0.5, 1, 1e-4) for axis in range(2))):
            guesses.append(
                ((weights * shifts[others]).sum(axis=1) + 1e-9 * np.median(shifts[sure])) / (weights.sum(axis=1) + 1e-9)
            )
        return min(guesses, key=lambda guess: np.abs(guess - shifts)[sure].mean())

    def fit_plots(self, limit: float) -> np.ndarray:
        """Move each plot by up to `limit` metres along each axis.

        One that does not look like a plot follows its neighbours.
        """
        home, limits, confidence = (
            self.places.copy(),
            np.minimum(limit, OWN_PITCH * self.block.pitch),
            np.zeros((2, len(self.places))),
        )
        for learnt in (False, True, True, True):
            for axis in np.argsort(self.block.pitch).tolist():
                best, confidence[axis] = self.match(axis, home[:, axis], limits[axis], learnt)
                sure = (confidence[axis] >= SURE) & (confidence[1 - axis] >= SURE / 2 if learnt else True)
                self.places[:, axis] = np.where(
                    sure, best, home[:, axis] + self.from_neighbours(best - home[:, axis], sure)
                )
        return confidence.min(axis=0)

    def doubt(self) -> str:
        """Whether the block looks one line off: bare along one edge, with a line of crop just beyond the other."""
        for axis in range(2):
            pitch = round(self.block.pitch[axis] / STEP)
            windows, seen = self.windows(axis, pitch)
            scores, place = (
                np.einsum("psk,k->ps", windows[:, ::pitch], self.soil_at_edges(axis)),
                self.block.places[:, axis],
            )
            first, last = (
                seen & (np.abs(place - end) < self.block.pitch[axis] / 2) for end in (place.min(), place.max())
            )
            usual = np.median(scores[seen, 1]) if seen.any() else 0
            for edge, other, beyond in ((first, last, 2), (last, first, 0)):
                if (
                    usual > 0
                    and edge.any()
                    and other.any()
                    and np.median(scores[edge, 1]) < 0.3 * usual < 0.5 * np.median(scores[other, beyond])
                ):
                    return "one edge of the block is bare, and a line of crop lies just beyond the opposite edge"
        return ""


def fit(
    block: Block, image: np.ndarray, to_pixels: Affine, block_limit: float | None, plot_limit: float, together: bool
) -> Fit:
    """With `together`, the plots keep their places among each other, and move by what they show on the whole."""
    fitter = BlockFitter(block, image, to_pixels)
    fitter.fit_block(block_limit)
    rigid = fitter.places.copy()
    confidence = fitter.fit_plots(plot_limit)
    sure = confidence >= SURE
    if sure.sum() < 0.2 * np.count_nonzero(fitter.windows(0, 0)[1]) or not sure.any():
        return Fit(
            block.places,
            0.0,
            np.zeros(len(sure)),
            "too few plots stand out from their surroundings, so they were not moved",
        )
    places = rigid + np.median((fitter.places - rigid)[sure], axis=0) if together else fitter.places
    return Fit(places, fitter.turn, confidence, fitter.doubt())
