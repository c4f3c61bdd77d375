"""A projection for each region, with one row for each place in it.

The rows come from a ridge regression of place on vector, so each responds to what its place has
and the region's other places lack.
"""

import numpy as np
from scipy import sparse

from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.places import places_shown
from placebits_cloud.learn.rounding import downloadable
from placebits_core.arrays import Floats, turns
from placebits_core.codebooks.projection import Projection
from placebits_core.errors import PlacebitsError

RIDGE = 0.2  # as a share of a vector's variance
MAX_SIDE = 4000  # the regression is cubic in the photos or their dimensions, whichever are fewer
LEVELS = 5
MATRIX_BYTES = 31_000  # with the rest of the codebook, under 32 KB
FEWEST_ROW_BYTES = 300  # so a region of over 100 places, such as a whole city, takes more
PLACES_A_BLOCK = 512  # all of them by all the photos could take gigabytes


def learn(lesson: Lesson) -> Learnt:
    places = places_shown(lesson)
    entry_bits = _entry_bits(places.shape[1], lesson)
    rows, chance = _rows_and_chance(*_examples(lesson, places))
    max_bytes = max(MATRIX_BYTES, FEWEST_ROW_BYTES * len(rows))
    return Learnt(Projection(downloadable(rows, max_bytes, gain=1 / chance), entry_bits), places.T)


class Regression:
    """Ridge regression on these vectors, of any targets."""

    def __init__(self, vectors: Floats, ridge: float) -> None:
        self._vectors, self._is_wide = vectors, len(vectors) <= vectors.shape[1]
        penalty = ridge * np.eye(min(vectors.shape), dtype=vectors.dtype)
        if self._is_wide:
            self._solver = np.linalg.inv(vectors @ vectors.T + penalty)
            self._freedom = self._solver.diagonal()
        else:
            self._solver = vectors @ np.linalg.inv(vectors.T @ vectors + penalty)
            self._freedom = 1 - (self._solver * vectors).sum(axis=1)

    def fit(self, targets: Floats) -> tuple[Floats, Floats]:
        """A row for each target; and each photo's responses had it been left out."""
        if self._is_wide:
            errors = self._solver @ targets
            rows = errors.T @ self._vectors
        else:
            rows = targets.T @ self._solver
            errors = targets - self._vectors @ rows.T
        return rows, targets - errors / self._freedom[:, None]


def _rows_and_chance(vectors: Floats, places: sparse.csr_array) -> tuple[Floats, float]:
    """With the root-mean-square response of a unit row to a photo of another place."""
    mean = vectors.mean(axis=0)
    regression = Regression(vectors, RIDGE * max(1 - float(mean @ mean), 0.1))
    # Ten responses of a random row are counted in, for a region with few or none.
    blocks, squares, count = [], 10 / vectors.shape[1], 10
    for start in range(0, places.shape[1], PLACES_A_BLOCK):
        targets = places[:, start : start + PLACES_A_BLOCK].toarray()
        rows, held_out = regression.fit(targets)
        by_chance = (held_out / np.maximum(np.linalg.norm(rows, axis=1), 1e-12))[targets == 0]
        squares, count = squares + np.square(by_chance).sum(), count + len(by_chance)
        blocks.append(rows)
    return np.vstack(blocks), float(np.sqrt(squares / count))


def _entry_bits(rows: int, lesson: Lesson) -> int:
    """Enough for a row and one of five levels or, under a tight budget, of two."""
    if 2 * rows > 2**lesson.code_bits:
        least = 16 * (1 + bool(lesson.photos.map))  # two bytes of picture, and two of position
        raise PlacebitsError(
            f"The budget is too small to name one of {rows:,} places. For these photos, the "
            f"smallest size of codec 'projection' is {least} bits."
        )
    return min(max((LEVELS * rows - 1).bit_length(), 8), lesson.code_bits)


def _examples(lesson: Lesson, places: sparse.csr_array) -> tuple[Floats, sparse.csr_array]:
    """Vectors and places to learn from. Of too many: every place's first, its second, and so on."""
    photos = lesson.photos
    if min(len(photos), photos.take(np.arange(1)).vectors.size) <= MAX_SIDE:
        return photos.vectors, places
    own = places.argmax(axis=1)
    rows = np.sort(np.lexsort((own, turns(own)))[: max(MAX_SIDE, places.shape[1])])
    return photos.take(rows).vectors, places[rows]
