"""Plots as rectangles on the ground, sorted into blocks. Points are complex numbers, in metres."""

from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

WIDEST_ALLEY = 2.5  # m. Soil beyond that tells nothing more about where a plot is.


@dataclass(frozen=True)
class Block:
    """Plots that lie together and the same way. Pairs of numbers are along the block's axis, then across it."""

    members: np.ndarray
    centre: complex
    axis: complex
    places: np.ndarray
    """(plot, 2), from the centre."""
    sizes: np.ndarray
    pitch: np.ndarray
    """From one plot to the next."""


def find_blocks(shapes: np.ndarray, labels: list[str]) -> list[Block]:
    """Plots with different labels are never of one block."""
    rings = shapely.get_coordinates(shapely.oriented_envelope(shapes)).reshape(-1, 5, 2) @ (1, 1j)
    centres, sides = rings[:, :4].mean(axis=1), np.diff(rings[:, :3], axis=1)
    facing = (sides[:, 0] / np.abs(sides[:, 0])) ** 4  # the same for all four sides
    points, labelled = np.column_stack([centres.real, centres.imag]), np.array(labels)
    first, second = (
        KDTree(points).query_pairs(np.median(np.abs(sides).max(axis=1)) + 2 * WIDEST_ALLEY, output_type="ndarray").T
    )
    alike = (np.abs(np.angle(facing[first] / facing[second])) < 4 * np.radians(8)) & (
        labelled[first] == labelled[second]
    )
    total, block_of = connected_components(
        coo_array((alike[alike], (first[alike], second[alike])), (len(shapes),) * 2), directed=False
    )
    blocks = []
    for members in (np.flatnonzero(block_of == number) for number in range(total)):
        axis, centre = np.exp(1j * np.angle(facing[members].mean()) / 4), centres[members].mean()
        places, turned = (centres[members] - centre) / axis, sides[members] / axis
        places = np.column_stack([places.real, places.imag])
        sizes = np.column_stack([np.abs(turned.real).max(axis=1), np.abs(turned.imag).max(axis=1)])
        blocks.append(Block(members, centre, axis, places, sizes, _pitch(places, np.median(sizes, axis=0))))
    return blocks


def neighbours(places: np.ndarray, unit: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Each plot's nearest others, with distances counted in `unit`, and the offsets (plot, other, 2) to them."""
    others = KDTree(places / unit).query(places / unit, range(2, min(most, len(places) - 1) + 2) or [1])[1]
    return others, places[others] - places[:, None]


def _pitch(places: np.ndarray, size: np.ndarray) -> np.ndarray:
    offsets, pitch = np.abs(neighbours(places, size, 16)[1]), size + np.minimum(size / 2, 1)
    for axis in range(2):
        in_line = (offsets[..., 1 - axis] < size[1 - axis] / 2) & (offsets[..., axis] > size[axis] / 2)
        if in_line.any():
            nearest = np.where(in_line, offsets[..., axis], np.inf).min(axis=1)
            pitch[axis] = min(np.median(nearest[np.isfinite(nearest)]), size[axis] + WIDEST_ALLEY)
    return pitch
