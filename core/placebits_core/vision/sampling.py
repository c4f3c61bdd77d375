"""Where to take local features. Each way gives rows of x, y and diameter, best first."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from placebits_core.arrays import Bytes, Floats
from placebits_core.vision.blobs import find_blobs
from placebits_core.vision.scale_space import BASE_SIGMA, LAYERS, ScaleSpace

OCTAVES = 3  # that the samplers draw from


def detected(space: ScaleSpace, count: int, contrast: float) -> Floats:
    return find_blobs(space, contrast)[:count]


def at_random(space: ScaleSpace, count: int, contrast: float) -> Floats:
    """With no detector to pay for (Ji et al. 2011, 5.5.5). The same for every photo of a size."""
    rng, shares = np.random.default_rng(0), 0.5 ** np.arange(OCTAVES)
    places = rng.random((count, 2)) * space.grey.shape[::-1]
    octaves = rng.choice(OCTAVES, count, p=shares / shares.sum())
    return _by_contrast(space.grey, np.column_stack([places, octaves]), contrast)


def on_a_grid(space: ScaleSpace, count: int, contrast: float) -> Floats:
    """Dense sampling (Ji et al. 2014, V-D), with half as many points at each octave up."""
    grids, (height, width) = [], space.grey.shape
    for octave in range(OCTAVES):
        step = math.sqrt(height * width * 2 ** (octave + 1) / count)
        x, y = np.mgrid[step / 2 : width : step, step / 2 : height : step].reshape(2, -1)
        grids.append(np.column_stack([x, y, np.full(len(x), octave)]))
    samples = np.vstack(grids)
    inside = (samples[:, :2] < (width, height)).all(axis=1)  # rounding may put one on the far edge
    return _by_contrast(space.grey, samples[inside], contrast)[:count]


def _by_contrast(grey: Bytes, samples: Floats, contrast: float) -> Floats:
    """Keypoints for rows of x, y and octave, leaving out those on sky or blank wall."""
    if min(grey.shape) < 2**OCTAVES:
        return np.empty((0, 3), np.float32)
    edges = cv2.blur(np.abs(cv2.Laplacian(grey, cv2.CV_32F)), (15, 15)) / 255
    strength = edges[samples[:, 1].astype(int), samples[:, 0].astype(int)]
    best = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > contrast)]
    keypoints = samples[best].astype(np.float32)
    keypoints[:, 2] = 2 * BASE_SIGMA * 2 ** (keypoints[:, 2] + 1 / LAYERS)
    return keypoints


SAMPLERS: dict[str, Callable[[ScaleSpace, int, float], Floats]] = {
    "detector": detected,
    "random": at_random,
    "dense": on_a_grid,
}
