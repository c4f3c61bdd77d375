"""Rounding a learnt matrix to the size of a download.

At the steps that fit, only the largest entries survive. That takes a row of 32,768 numbers to a
kilobyte, and loses little: the small entries were mostly noise.
"""

from bisect import bisect_right

import numpy as np

from placebits_core.arrays import Floats, Ints, unit
from placebits_core.coding.linear_map import LinearMap
from placebits_core.coding.multisets import packed_bytes

MOST_PULSES_AN_ENTRY = 4
ROUNDING = 0.35  # below 0.5, since a zero is much cheaper than a one


def downloadable(
    rows: Floats, max_bytes: int, gain: float = 1, origin: Floats | None = None
) -> LinearMap:
    """The map whose rows point as these do, each `gain` long."""
    matrix = round_to_size(unit(rows), max_bytes)
    return LinearMap.of(matrix, gain / np.maximum(np.linalg.norm(matrix, axis=1), 1), origin)


def round_to_size(rows: Floats, max_bytes: int) -> Ints:
    """Whole multiples of the finest step at which the matrix packs into `max_bytes`."""
    counts = range(1, MOST_PULSES_AN_ENTRY * rows.size + 1)
    allowed = bisect_right(counts, max_bytes, key=lambda n: packed_bytes(n, 2 * rows.size))
    sizes = np.abs(rows).ravel()
    # Entries below the `allowed` largest round to zero at any step that fits.
    largest = np.partition(sizes, -allowed - 1)[-allowed - 1 :] if allowed < len(sizes) else sizes
    fine, coarse = 0.0, 2.0
    for _ in range(24):
        step = (fine + coarse) / 2
        fits = np.floor(largest / step + ROUNDING).sum(dtype=float) <= allowed
        fine, coarse = (fine, step) if fits else (step, coarse)
    return np.copysign(np.floor(np.abs(rows) / coarse + ROUNDING), rows).astype(np.int32)
