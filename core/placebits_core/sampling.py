"""Where in a photo to take local features. Each way gives upright keypoints, best first."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from placebits_core.arrays import Bytes, Floats

SIFT_BASE_DIAMETER = 3.2  # of a keypoint at the foot of an octave
SIFT_LAYERS = 3
OCTAVES = 3  # that the samplers draw from


def detected(grey: Bytes, count: int, contrast: float) -> list[cv2.KeyPoint]:
    """Extrema of the difference of Gaussians (Lowe 2004)."""
    found = cv2.SIFT.create(contrastThreshold=contrast).detect(grey)
    # Phones know which way is up, so the detector's copies of a point at other angles are dropped.
    distinct = {(point.pt, point.size): point for point in found}.values()
    points = sorted(distinct, key=lambda point: -point.response)[:count]
    for point in points:
        point.angle = 0
    return points


def at_random(grey: Bytes, count: int, contrast: float) -> list[cv2.KeyPoint]:
    """With no detector to pay for (Ji et al. 2011, 5.5.5). The same for every photo of a size."""
    rng, shares = np.random.default_rng(0), 0.5 ** np.arange(OCTAVES)
    places = rng.random((count, 2)) * grey.shape[::-1]
    octaves = rng.choice(OCTAVES, count, p=shares / shares.sum())
    return _by_contrast(grey, np.column_stack([places, octaves]), contrast)


def on_a_grid(grey: Bytes, count: int, contrast: float) -> list[cv2.KeyPoint]:
    """Dense sampling (Ji et al. 2014, V-D), with half as many points at each octave up."""
    grids, (height, width) = [], grey.shape
    for octave in range(OCTAVES):
        step = math.sqrt(grey.size * 2 ** (octave + 1) / count)
        x, y = np.mgrid[step / 2 : width : step, step / 2 : height : step].reshape(2, -1)
        grids.append(np.column_stack([x, y, np.full(len(x), octave)]))
    return _by_contrast(grey, np.vstack(grids), contrast)[:count]


def _by_contrast(grey: Bytes, samples: Floats, contrast: float) -> list[cv2.KeyPoint]:
    """Keypoints for rows of x, y and octave, leaving out those on sky or blank wall."""
    if min(grey.shape) < 2**OCTAVES:
        return []
    edges = cv2.blur(np.abs(cv2.Laplacian(grey, cv2.CV_32F)), (15, 15)) / 255
    strength = edges[samples[:, 1].astype(int), samples[:, 0].astype(int)]
    best = np.argsort(-strength, kind="stable")[: np.count_nonzero(strength > contrast)]
    diameter = SIFT_BASE_DIAMETER * 2 ** (1 / SIFT_LAYERS)
    # OpenCV reads the pyramid's layer, here 1, from the second byte of the octave.
    return [
        cv2.KeyPoint(x, y, diameter * 2**octave, 0, octave=int(octave) | 1 << 8)
        for x, y, octave in samples[best].tolist()
    ]


SAMPLERS: dict[str, Callable[[Bytes, int, float], list[cv2.KeyPoint]]] = {
    "detector": detected,
    "random": at_random,
    "dense": on_a_grid,
}
