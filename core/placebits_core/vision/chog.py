"""Compressed histograms of gradients (Chandrasekhar et al. 2009), at 56 bits a feature.

A patch's gradients are sorted into five bins (flat, right, left, down, up) over nine overlapping
cells in a DAISY pattern. Each cell's histogram is rounded to a type: four votes shared among the
bins. There are 70 types, so nine cells take 9 log₂ 70 = 55.2 bits.
"""

from functools import cache
from itertools import product

import cv2
import numpy as np

from placebits_core.arrays import Bytes, Floats, Ints

CELLS, BINS, VOTES = 9, 5, 4
FEATURE_BYTES = 7
SIDE = 16  # samples across a patch
SPAN = 10.0  # of a patch, in keypoint diameters
SHARPENING = 2.5  # without it most cells round to the same even type, and the bits say little
FLAT = 0.3  # gradients below this share of the patch's root mean square count as none

TYPES = np.array([t for t in product(range(VOTES + 1), repeat=BINS) if sum(t) == VOTES])
_CELL_WEIGHTS = len(TYPES) ** np.arange(CELLS)


def chog(grey: Bytes, keypoints: Floats) -> Floats:
    """For each row of x, y and diameter, every cell's votes."""
    patches = _patches(grey, keypoints)
    across = (patches[:, 1:-1, 2:] - patches[:, 1:-1, :-2]).reshape(len(patches), -1)
    down = (patches[:, 2:, 1:-1] - patches[:, :-2, 1:-1]).reshape(len(patches), -1)
    typical = np.sqrt((across**2 + down**2).mean(axis=1, keepdims=True)) + 1e-3
    # A gradient is shared among the bins by its parts, and what it lacks in strength is "flat".
    strength = np.maximum(np.abs(across) + np.abs(down), 2 * FLAT * typical)
    parts = [np.maximum(part, 0) / strength for part in (across, -across, down, -down)]
    histograms = np.stack([part @ _daisy() for part in (1 - sum(parts), *parts)], axis=2)
    peaked = np.maximum(histograms, 0) ** SHARPENING
    return nearest_types(peaked / peaked.sum(axis=2, keepdims=True)).reshape(len(patches), -1)


def nearest_types(shares: Floats) -> Floats:
    """Along the last axis, the VOTES whole votes that are nearest to these shares."""
    exact = shares * VOTES
    votes = np.floor(exact)
    by_remainder = np.argsort(np.argsort(votes - exact, axis=-1), axis=-1)
    rounded: Floats = votes + (by_remainder < VOTES - votes.sum(axis=-1, keepdims=True))
    return rounded


def pack_types(votes: Ints) -> bytes:
    digits = (VOTES + 1) ** np.arange(BINS)[::-1]  # in which TYPES is sorted
    types = np.searchsorted(TYPES @ digits, votes.reshape(-1, CELLS, BINS) @ digits)
    numbers = (types @ _CELL_WEIGHTS).astype("<u8")
    return numbers.view(np.uint8).reshape(-1, 8)[:, :FEATURE_BYTES].tobytes()


def unpack_types(code: bytes) -> Ints:
    padded = np.pad(np.frombuffer(code, np.uint8).reshape(-1, FEATURE_BYTES), [(0, 0), (0, 1)])
    votes: Ints = TYPES[padded.view("<i8") // _CELL_WEIGHTS % len(TYPES)]
    return votes.reshape(-1, CELLS * BINS)


def _patches(grey: Bytes, keypoints: Floats) -> Floats:
    """Each comes from the level of a pyramid whose pixels are about the size of its samples."""
    steps = keypoints[:, 2] * SPAN / SIDE
    levels = np.maximum(np.floor(np.log2(steps)), 0)
    offsets = np.arange(SIDE + 2, dtype=np.float32) - (SIDE + 1) / 2
    patches = np.empty((len(keypoints), SIDE + 2, SIDE + 2), np.float32)
    image = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    for level in range(int(levels.max()) + 1):
        if (here := levels == level).any():
            x, y = (keypoints[here, :2, None] + steps[here, None, None] * offsets).transpose(
                1, 0, 2
            )
            map_x, map_y = (
                np.tile(x, SIDE + 2) / 2**level,
                np.repeat(y, SIDE + 2, axis=1) / 2**level,
            )
            sampled = cv2.remap(
                image, map_x, map_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
            )
            patches[here] = sampled.reshape(-1, SIDE + 2, SIDE + 2)
        image = cv2.pyrDown(image)
    return patches


@cache
def _daisy() -> Floats:
    """Samples by cells: Gaussian weights around the centre and eight points on a ring."""
    y, x = np.mgrid[-1 : 1 : SIDE * 1j, -1 : 1 : SIDE * 1j].reshape(2, -1, 1)
    centres = np.append(0, 0.6 * np.exp(2j * np.pi * np.arange(CELLS - 1) / (CELLS - 1)))
    widths = np.append(0.18, np.full(CELLS - 1, 0.24))
    weights = np.exp(-(np.abs(x + 1j * y - centres) ** 2) / (2 * widths**2)).astype(np.float32)
    shares: Floats = weights / weights.sum(axis=0)
    return shares
