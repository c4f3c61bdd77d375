"""A projection for each region, with one row for each place in it.

The rows come from a ridge regression of place on vector, so each responds to what its place has
and the region's other places lack. Only their largest entries survive rounding to the download's
size, which takes a 32,768-number row to a kilobyte and loses little.
"""

from bisect import bisect_right

import numpy as np

from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.places import memberships
from placebits_core.arrays import Floats, Ints, unit
from placebits_core.codebooks.projection import Projection
from placebits_core.multisets import packed_bytes

RIDGE = 0.2  # as a share of a vector's variance
MATRIX_BYTES = 31_000  # with the rest of the codebook, under 32 KB
FEWEST_ROW_BYTES = 300  # so a region of over 100 places, such as a whole city, takes more
MOST_PULSES_AN_ENTRY = 4
ROUNDING = 0.35  # below 0.5, since a zero is much cheaper than a one


def learn(lesson: Lesson) -> Learnt:
    vectors, places = lesson.photos.vectors, memberships(lesson)
    similarity = vectors @ vectors.T
    ridge = RIDGE * max(1 - similarity.mean(), 0.1)
    inverse = np.linalg.inv(similarity + ridge * np.eye(len(vectors), dtype=np.float32))
    mix = inverse @ places
    rows = mix.T @ vectors
    lengths = np.maximum(np.linalg.norm(rows, axis=1), 1e-12)
    # What each photo's responses would have been, had it been left out: ridge gives them free.
    held_out = (places - mix / inverse.diagonal()[:, None]) / lengths
    chance = _spread(held_out[places == 0], fallback=vectors.shape[1] ** -0.5)
    matrix = round_to_size(unit(rows), max(MATRIX_BYTES, FEWEST_ROW_BYTES * len(rows)))
    scales = 1 / (chance * np.maximum(np.linalg.norm(matrix, axis=1), 1))
    return Learnt(Projection.of(matrix, scales), places.T)


def _spread(chance_responses: Floats, fallback: float) -> float:
    """Their root mean square. `fallback` counts as ten more, for a region with few or none."""
    total = np.square(chance_responses).sum() + 10 * fallback**2
    return float(np.sqrt(total / (len(chance_responses) + 10)))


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
