"""Sorting a region's photos into places: by label, else by position, else by how they look."""

import math

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.cluster.vq import vq
from scipy.spatial.distance import cdist

from placebits_cloud.learn.lesson import Lesson
from placebits_core.arrays import Floats, Ints

MAX_PLACES = 1024  # of each of the two unlabelled kinds
MAX_CLUSTERED = 4000  # photos, since clustering is quadratic; others join the nearest
NEARBY_M = 10.0  # how far a photo's view carries along a street
ROWS_A_SPOT = 1.5
PHOTOS_A_LOOK = 4


def places_shown(lesson: Lesson) -> sparse.csr_array:
    """Photos by places: 1 at a photo's own place, and less at those that it partly shows."""
    photos = lesson.photos
    labelled = (photos.landmarks >= 0) & lesson.use_labels
    kinds = [
        (np.flatnonzero(labelled), _by_label),
        (np.flatnonzero(~labelled & photos.located), _by_position),
        (np.flatnonzero(~labelled & ~photos.located), _by_look),
    ]
    blocks = [sort(lesson, rows) for rows, sort in kinds if len(rows)]
    by_kind = sparse.csr_array(sparse.block_diag(blocks), dtype=np.float32)
    return by_kind[np.argsort(np.concatenate([rows for rows, _ in kinds]))]


def _by_label(lesson: Lesson, rows: Ints) -> sparse.csr_array:
    return _one_hot(lesson.photos.landmarks[rows])


def _by_position(lesson: Lesson, rows: Ints) -> sparse.csr_array:
    xy = lesson.photos.xy[rows]
    spots = lesson.photos.take(rows).unlabelled().places_among()
    own = _clusters(xy, math.ceil(ROWS_A_SPOT * spots)).toarray()
    centres = own.T @ xy / own.sum(axis=0)[:, None]
    squared = cdist(xy, centres, "sqeuclidean")
    near = np.exp((squared.min(axis=1, keepdims=True) - squared) / (2 * NEARBY_M**2))
    return sparse.csr_array(np.maximum(own, np.where(near > 0.1, near, 0)))


def _by_look(lesson: Lesson, rows: Ints) -> sparse.csr_array:
    photos = lesson.photos.take(rows)
    anchors = photos.thinned(MAX_CLUSTERED).vectors
    # A few photos can each have a row. More share rows, so that the download stays small.
    count = max(len(rows) // PHOTOS_A_LOOK, min(len(rows), 64))
    return _clusters(photos.vectors_through(lambda vectors: vectors @ anchors.T), count)


def _clusters(points: Floats, count: int) -> sparse.csr_array:
    if len(points) == 1:
        return _one_hot(np.zeros(1, int))
    sample = points[:: math.ceil(len(points) / MAX_CLUSTERED)]
    labels = fcluster(linkage(sample, "ward"), min(count, MAX_PLACES), "maxclust")
    return _one_hot(labels if len(sample) == len(points) else labels[vq(points, sample)[0]])


def _one_hot(labels: Ints) -> sparse.csr_array:
    places = np.arange(len(labels)), np.unique_inverse(labels).inverse_indices
    return sparse.csr_array((np.ones(len(labels), np.float32), places))
