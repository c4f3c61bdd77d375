"""The VLAD baseline: PCA, a random rotation, then product quantisation (Jégou et al. 2010)."""

import numpy as np

from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.rounding import downloadable
from placebits_cloud.learn.vlad_model import lloyd
from placebits_core.arrays import unit
from placebits_core.codebooks.product_quantiser import ProductQuantiser

CENTROIDS = 256
ROW_BYTES = 4000
WHITENING = 0.25
MAX_EXAMPLES = 4000  # photos, since finding the axes is cubic in them


def learn(lesson: Lesson) -> Learnt:
    vectors, rng = lesson.photos.thinned(MAX_EXAMPLES).vectors, np.random.default_rng(lesson.seed)
    mean = vectors.sum(axis=0) / (len(vectors) + 1)  # shrunk, so that a lone photo is not erased
    centred = vectors - mean
    variances, mixes = np.linalg.eigh(centred @ centred.T)
    pairs = min(lesson.code_bits // 8 or 1, (len(vectors) + 1) // 2)
    variances, mixes = np.maximum(variances[-2 * pairs :], 1e-6), mixes[:, -2 * pairs :]
    axes = (mixes / variances ** (0.5 + WHITENING)).T @ centred
    rotation = np.linalg.qr(rng.standard_normal((2 * pairs, 2 * pairs), np.float32)).Q
    projection = downloadable(rotation[:, : len(axes)] @ axes, 2 * pairs * ROW_BYTES, origin=mean)
    # The rotation makes every pair of coordinates about Gaussian, so one set of centroids serves
    # all of them, even in a region with too few photos to learn any.
    typical = rng.standard_normal((40 * CENTROIDS, 2), np.float32) / np.float32(2 * pairs) ** 0.5
    coder = ProductQuantiser(projection, lloyd(typical, CENTROIDS))
    return Learnt(coder, unit(lesson.photos.vectors_through(projection)).T)
