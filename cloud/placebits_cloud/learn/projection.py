"""A projection for each region, with one row for each place in it.

The rows come from a ridge regression of place on vector, so each responds to what its place has
and the region's other places lack.
"""

import numpy as np

from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.places import memberships
from placebits_cloud.learn.rounding import downloadable
from placebits_core.arrays import Floats, turns
from placebits_core.codebooks.projection import Projection
from placebits_core.errors import PlacebitsError

RIDGE = 0.2  # as a share of a vector's variance
MAX_SIDE = 4000  # the regression is cubic in the photos or their dimensions, whichever are fewer
LEVELS = 5
MATRIX_BYTES = 31_000  # with the rest of the codebook, under 32 KB
FEWEST_ROW_BYTES = 300  # so a region of over 100 places, such as a whole city, takes more


def learn(lesson: Lesson) -> Learnt:
    every_place = memberships(lesson)
    vectors, places = _examples(lesson, every_place)
    mean = vectors.mean(axis=0)
    rows, held_out = regress(vectors, places, RIDGE * max(1 - float(mean @ mean), 0.1))
    held_out /= np.maximum(np.linalg.norm(rows, axis=1), 1e-12)
    chance = _root_mean_square(held_out[places == 0], fallback=vectors.shape[1] ** -0.5)
    max_bytes = max(MATRIX_BYTES, FEWEST_ROW_BYTES * len(rows))
    projection = downloadable(rows, max_bytes, gain=1 / chance)
    return Learnt(Projection(projection, _entry_bits(len(rows), lesson)), every_place.T)


def regress(vectors: Floats, targets: Floats, ridge: float) -> tuple[Floats, Floats]:
    """A row for each target; and each photo's responses had it been left out, which come free."""
    photos, dimensions = vectors.shape
    penalty = ridge * np.eye(min(photos, dimensions), dtype=vectors.dtype)
    if photos <= dimensions:
        inverse = np.linalg.inv(vectors @ vectors.T + penalty)
        errors, freedom = inverse @ targets, inverse.diagonal()
        rows = errors.T @ vectors
    else:
        solver = vectors @ np.linalg.inv(vectors.T @ vectors + penalty)
        rows = targets.T @ solver
        errors, freedom = targets - vectors @ rows.T, 1 - (solver * vectors).sum(axis=1)
    errors /= freedom[:, None]
    return rows, np.subtract(targets, errors, out=errors)


def _entry_bits(rows: int, lesson: Lesson) -> int:
    """Enough for a row and one of five levels or, under a tight budget, of two."""
    if 2 * rows > 2**lesson.code_bits:
        least = 16 * (1 + bool(lesson.photos.map))  # two bytes of picture, and two of position
        raise PlacebitsError(
            f"The budget is too small to name one of {rows:,} places. For these photos, the "
            f"smallest size of codec 'projection' is {least} bits."
        )
    return min(max((LEVELS * rows - 1).bit_length(), 8), lesson.code_bits)


def _examples(lesson: Lesson, places: Floats) -> tuple[Floats, Floats]:
    """Vectors and places to learn from. Of too many: every place's first, its second, and so on."""
    photos = lesson.photos
    if min(len(photos), photos.take(np.arange(1)).vectors.size) <= MAX_SIDE:
        return photos.vectors, places
    own = places.argmax(axis=1)
    rows = np.sort(np.lexsort((own, turns(own)))[: max(MAX_SIDE, places.shape[1])])
    return photos.take(rows).vectors, places[rows]


def _root_mean_square(chance_responses: Floats, fallback: float) -> float:
    """`fallback` counts as ten more responses, for a region with few or none."""
    total = np.square(chance_responses).sum() + 10 * fallback**2
    return float(np.sqrt(total / (len(chance_responses) + 10)))
