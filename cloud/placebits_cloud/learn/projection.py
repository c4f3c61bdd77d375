"""A projection for each region, with one row for each place in it.

The rows come from a ridge regression of place on vector, so each responds to what its place has
and the region's other places lack.
"""

import numpy as np

from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.places import memberships
from placebits_cloud.learn.rounding import downloadable
from placebits_core.arrays import Floats, Ints, turns
from placebits_core.codebooks.projection import Projection
from placebits_core.errors import PlacebitsError

RIDGE = 0.2  # as a share of a vector's variance
MAX_PHOTOS = 4000  # the regression is cubic in them
LEVELS = 5
MATRIX_BYTES = 31_000  # with the rest of the codebook, under 32 KB
FEWEST_ROW_BYTES = 300  # so a region of over 100 places, such as a whole city, takes more


def learn(lesson: Lesson) -> Learnt:
    every_place = memberships(lesson)
    taught = _spread_over_places(every_place)
    vectors, places = lesson.photos.take(taught).vectors, every_place[taught]
    similarity = vectors @ vectors.T
    ridge = RIDGE * max(1 - similarity.mean(), 0.1)
    inverse = np.linalg.inv(similarity + ridge * np.eye(len(vectors), dtype=np.float32))
    mix = inverse @ places
    rows = mix.T @ vectors
    lengths = np.maximum(np.linalg.norm(rows, axis=1), 1e-12)
    # What each photo's responses would have been, had it been left out: ridge gives them free.
    held_out = (places - mix / inverse.diagonal()[:, None]) / lengths
    chance = _root_mean_square(held_out[places == 0], fallback=vectors.shape[1] ** -0.5)
    max_bytes = max(MATRIX_BYTES, FEWEST_ROW_BYTES * len(rows))
    projection = downloadable(rows, max_bytes, gain=1 / chance)
    return Learnt(Projection(projection, _entry_bits(len(rows), lesson)), every_place.T)


def _entry_bits(rows: int, lesson: Lesson) -> int:
    """Enough for a row and one of five levels or, under a tight budget, of two."""
    if 2 * rows > 2**lesson.code_bits:
        least = 16 * (1 + bool(lesson.photos.map))  # two bytes of picture, and two of position
        raise PlacebitsError(
            f"The budget is too small to name one of {rows:,} places. For these photos, the "
            f"smallest size of codec 'projection' is {least} bits."
        )
    return min(max((LEVELS * rows - 1).bit_length(), 8), lesson.code_bits)


def _spread_over_places(places: Floats) -> Ints:
    """The photos to learn from: every place's first, then every place's second, and so on."""
    own = places.argmax(axis=1)
    return np.sort(np.lexsort((own, turns(own)))[: max(MAX_PHOTOS, places.shape[1])])


def _root_mean_square(chance_responses: Floats, fallback: float) -> float:
    """`fallback` counts as ten more responses, for a region with few or none."""
    total = np.square(chance_responses).sum() + 10 * fallback**2
    return float(np.sqrt(total / (len(chance_responses) + 10)))
