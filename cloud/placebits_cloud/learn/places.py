"""Sorting a region's photos into places: by label, else by position, else by how they look."""

import math

import numpy as np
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


def memberships(lesson: Lesson) -> Floats:
    """Photos by places: 1 at a photo's own place, and less at those that it partly shows."""
    photos = lesson.photos
    labelled = (photos.landmarks >= 0) & lesson.use_labels
    kinds = [
        (labelled, _by_label),
        (~labelled & photos.located, _by_position),
        (~labelled & ~photos.located, _by_look),
    ]
    blocks = []
    for chosen, sort in kinds:
        if chosen.any():
            shares = sort(lesson, np.flatnonzero(chosen))
            blocks.append(np.zeros((len(photos), shares.shape[1]), np.float32))
            blocks[-1][chosen] = shares
    return np.hstack(blocks)


def _by_label(lesson: Lesson, rows: Ints) -> Floats:
    return _one_hot(lesson.photos.landmarks[rows])


def _by_position(lesson: Lesson, rows: Ints) -> Floats:
    xy = lesson.photos.xy[rows]
    own = _clusters(
        xy, math.ceil(ROWS_A_SPOT * lesson.photos.take(rows).unlabelled().places_among())
    )
    centres = own.T @ xy / own.sum(axis=0)[:, None]
    squared = cdist(xy, centres, "sqeuclidean")
    near = np.exp((squared.min(axis=1, keepdims=True) - squared) / (2 * NEARBY_M**2))
    return np.maximum(own, np.where(near > 0.1, near, 0))


def _by_look(lesson: Lesson, rows: Ints) -> Floats:
    vectors = lesson.photos.take(rows).vectors
    # A few photos can each have a row. More share rows, so that the download stays small.
    count = max(len(rows) // PHOTOS_A_LOOK, min(len(rows), 64))
    return _clusters(vectors @ _thinned(vectors).T, count)


def _clusters(points: Floats, count: int) -> Floats:
    if len(points) == 1:
        return np.ones((1, 1), np.float32)
    sample = _thinned(points)
    labels = fcluster(linkage(sample, "ward"), min(count, MAX_PLACES), "maxclust")
    return _one_hot(labels if len(sample) == len(points) else labels[vq(points, sample)[0]])


def _thinned(points: Floats) -> Floats:
    return points[:: math.ceil(len(points) / MAX_CLUSTERED)]


def _one_hot(labels: Ints) -> Floats:
    return np.equal(labels[:, None], np.unique(labels)).astype(np.float32)
