"""Which photos of a landmark overlap, and which of their features show the same point."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from placebits_core.arrays import Bytes, Floats, Ints, unit

RATIO = 0.85  # of the distances to the nearest descriptor and the next (Lowe 2004)
PREVIEW_FEATURES = 500
PARTNERS = 10


def overlapping_pairs(descriptors: Sequence[Bytes]) -> Iterator[tuple[int, int, Ints]]:
    """Each photo with its likeliest partners, and their matches.

    Partners are chosen on the strongest features alone, at a sixteenth of the cost. Shared words
    would do as well, but then a reconstruction could not outlive its vocabulary.
    """
    vectors = [unit(photo.astype(np.float32)) for photo in descriptors]
    overlap = np.zeros((len(vectors), len(vectors)), int)
    for first, second in combinations(range(len(vectors)), 2):
        preview = match(vectors[first][:PREVIEW_FEATURES], vectors[second][:PREVIEW_FEATURES])
        overlap[first, second] = overlap[second, first] = len(preview)
    chosen = np.argsort(np.argsort(-overlap, axis=1, kind="stable"), axis=1) < PARTNERS
    for first, second in np.argwhere(np.triu((chosen | chosen.T) & (overlap > 0))).tolist():
        yield first, second, match(vectors[first], vectors[second])


def match(here: Floats, there: Floats) -> Ints:
    """Rows of two unit descriptors that are each other's nearest, and clearly so."""
    if not (len(here) and len(there)):
        return np.empty((0, 2), np.uint32)
    cosines, rows = here @ there.T, np.arange(len(here))
    nearest = cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    mutual = best >= cosines.max(axis=0)[nearest]
    cosines[rows, nearest] = 0
    clear = 1 - best < RATIO**2 * (1 - cosines.max(axis=1))
    matches: Ints = np.column_stack([rows, nearest])[mutual & clear].astype(np.uint32)
    return matches
