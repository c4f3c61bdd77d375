"""Sorting photos into targets of interest: the sets that may show one thing."""

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet

from placebits_cloud.index.references import References
from placebits_core.arrays import Ints

MOST_VIEWS = 60  # of one target, which bounds the work on it
SAME_TARGET_M = 100.0
LIKEST = 4
PHOTOS_A_BLOCK = 256


def targets_of(
    photos: References, histograms: sparse.csr_array, use_labels: bool, likest: int = LIKEST
) -> list[Ints]:
    """A landmark's photos. Those with no label, or too many to one, go by position and overlap.

    A photo with no label is joined to at most its `likest` photos, so fewer make smaller targets.
    """
    labels = photos.landmarks if use_labels else np.full(len(photos), -1)
    targets: list[Ints] = []
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        if label >= 0 and len(rows) <= MOST_VIEWS:
            targets.append(rows)
        else:
            parts = _overlapping(
                photos.take(rows), histograms[rows], likest if label < 0 else LIKEST
            )
            targets += [rows[part] for part in parts]
    return targets


def _overlapping(photos: References, histograms: sparse.csr_array, likest: int) -> list[Ints]:
    """Join the likest photos first, for as long as their sets have room."""
    links, by_word = [], sparse.csr_array(histograms.T)
    for start in range(0, len(photos), PHOTOS_A_BLOCK):
        block = (histograms[start : start + PHOTOS_A_BLOCK] @ by_word).toarray()
        for row, likeness in enumerate(block, start):
            likeness[np.linalg.norm(photos.points - photos.points[row], axis=1) > SAME_TARGET_M] = 0
            likeness[row] = 0
            others = np.argsort(-likeness, kind="stable")[:likest].tolist()
            links += [(likeness[other], row, other) for other in others if likeness[other] > 0]
    sets = DisjointSet(range(len(photos)))
    for _, row, other in sorted(links, reverse=True):
        if sets.subset_size(row) + sets.subset_size(other) <= MOST_VIEWS:
            sets.merge(row, other)
    return [np.array(sorted(subset)) for subset in sets.subsets()]
