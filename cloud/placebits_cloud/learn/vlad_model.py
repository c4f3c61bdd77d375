"""The axes and centres that VLAD needs, from a sample of descriptors."""

import numpy as np

from placebits_core.arrays import Bytes, Floats, unit
from placebits_core.vision.features import FeatureSettings
from placebits_core.vision.vlad import Vlad, nearest_centres, sum_by_centre

CENTRES, AXES = 512, 64
SAMPLE = 60_000
DESCRIPTORS_A_CENTRE = 30  # with fewer, a photo's differences from the centres cancel out
WHITENING = 0.25  # half-way: full whitening would raise the noisiest axes too
ROUNDS = 12


def learn_vlad(descriptors: Bytes, features: FeatureSettings, seed: int) -> Vlad:
    sample = descriptors[np.random.default_rng(seed).permutation(len(descriptors))[:SAMPLE]]
    mean = sample.mean(axis=0, dtype=np.float32)
    offsets = sample - mean
    variances, directions = np.linalg.eigh(offsets.T @ offsets / len(sample))
    axes = directions[:, -AXES:] / (np.maximum(variances[-AXES:], 0) + 1) ** WHITENING
    points = unit(offsets @ axes)
    count = min(max(len(points) // DESCRIPTORS_A_CENTRE, 1), CENTRES)
    return Vlad(features, mean, axes, lloyd(points, count))


def lloyd(points: Floats, count: int) -> Floats:
    """k-means, started from the first points, which must be in random order."""
    centres = points[:count]
    for _ in range(ROUNDS):
        nearest = nearest_centres(points, centres)
        sizes = np.bincount(nearest, minlength=len(centres)).astype(np.float32)
        centres = sum_by_centre(points, nearest, len(centres))[sizes > 0] / sizes[sizes > 0, None]
    return centres
