"""k-means on byte descriptors. A tree needs ten thousand small runs, and scikit-learn spends
longer setting each one up than this takes to finish it."""

import numpy as np

from placebits_core.arrays import Bytes, Ints, frozen
from placebits_core.compiling.jit import jit
from placebits_core.vision.vocabulary import FARTHEST, squared_distance

ROUNDS = 8


def kmeans(descriptors: Bytes, count: int, rng: np.random.Generator) -> tuple[Bytes, Ints]:
    """At most `count` centres, none of them unused, and the nearest one to each descriptor."""
    descriptors = frozen(descriptors)
    centres = descriptors[rng.choice(len(descriptors), min(count, len(descriptors)), replace=False)]
    for _ in range(ROUNDS):
        _, sums, sizes = _assign(descriptors, frozen(centres))
        centres = (sums[sizes > 0] / sizes[sizes > 0, None] + 0.5).astype(np.uint8)
    labels, _, sizes = _assign(descriptors, frozen(centres))
    return centres[sizes > 0], (np.cumsum(sizes > 0) - 1)[labels]


@jit()
def _assign(descriptors: Bytes, centres: Bytes) -> tuple[Ints, Ints, Ints]:
    labels = np.empty(len(descriptors), np.int64)
    sums, sizes = np.zeros(centres.shape, np.int64), np.zeros(len(centres), np.int64)
    for row in range(len(descriptors)):
        label, least = 0, FARTHEST
        for centre in range(len(centres)):
            distance = squared_distance(descriptors, row, centres, centre)
            if distance < least:
                label, least = centre, distance
        labels[row] = label
        sizes[label] += 1
        for column in range(descriptors.shape[1]):
            sums[label, column] += descriptors[row, column]
    return labels, sums, sizes
