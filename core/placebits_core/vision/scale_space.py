"""A photo at ever greater blurs, halving in size with each octave (Lowe 2004, 3)."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import cv2
import numpy as np
from numba import uintp
from numba.np.unsafe import ndarray

from placebits_core.arrays import Bytes, Floats, Ints
from placebits_core.compiling.jit import jit

LAYERS = 3  # of an octave that keypoints lie in; there is one more below them, and two above
BASE_SIGMA = 1.6  # an octave's first blur, in its own pixels
SIGMAS = BASE_SIGMA * 2 ** (np.arange(LAYERS + 3) / LAYERS)
CAMERA_SIGMA = 0.5
TAPS_A_PASS = 8

to_fixed_tuple: Any = ndarray.to_fixed_tuple  # its type hints are those of its code generator


@dataclass(frozen=True, eq=False)
class ScaleSpace:
    grey: Bytes
    doubled: bool  # whether it starts from twice the photo's size, where most blobs are found

    @cached_property
    def octaves(self) -> dict[int, Floats]:
        """The layers of each. A pixel of octave n spans 2ⁿ of the photo's."""
        photo = self.grey.astype(np.float32)
        octaves = [_doubled_octave(photo) if self.doubled else _octave(photo, CAMERA_SIGMA)]
        while min(octaves[-1].shape[1:]) > 3:
            octaves.append(_octave(octaves[-1][LAYERS, :-1:2, :-1:2], BASE_SIGMA))
        return dict(enumerate(octaves, -1 if self.doubled else 0))

    def layers_of(self, keypoints: Floats) -> Iterator[tuple[Floats, float, Ints]]:
        """Each layer that some keypoints belong to, the size of its pixels, and their rows."""
        levels = np.rint(LAYERS * np.log2(keypoints[:, 2] / (2 * BASE_SIGMA))).astype(np.int64) - 1
        levels = levels.clip(LAYERS * min(self.octaves), LAYERS * (max(self.octaves) + 1) - 1)
        downwards = np.argsort(keypoints[:, 1])  # so that neighbours find their pixels in cache
        for level in np.unique(levels).tolist():
            octave, layer = divmod(level, LAYERS)
            rows = downwards[levels[downwards] == level]
            yield self.octaves[octave][layer + 1], 2.0**octave, rows


def _octave(image: Floats, sigma: float) -> Floats:
    """The layers of an image that already has this much blur."""
    layers = np.empty((len(SIGMAS), *image.shape), np.float32)
    for layer, wanted in zip(layers, SIGMAS, strict=True):
        if wanted > sigma:
            cv2.GaussianBlur(image, (0, 0), math.sqrt(wanted**2 - sigma**2), layer)
        else:
            layer[:] = image
        image, sigma = layer, wanted
    return layers


def _doubled_octave(photo: Floats) -> Floats:
    """Enlarging and blurring are one filter on the photo itself, with a quarter of the work."""
    height, width = photo.shape
    layers = np.empty((len(SIGMAS), 2 * height, 2 * width), np.float32)
    margin = _doubling_filters()[-1].shape[1] // 2
    # The enlarged photo would be mirrored about a line half-way between those of these two.
    padded = (np.pad(photo, margin, "symmetric") + np.pad(photo, margin, "reflect")) / 2
    wide = np.empty((len(padded), 2 * width), np.float32)
    for layer, taps in zip(layers, _doubling_filters(), strict=True):
        _double(padded.ravel(), margin, taps, wide, layer)
    return layers


@cache
def _doubling_filters() -> list[Floats]:
    """For each layer, the taps of even and odd pixels: what the plain way makes of a line."""
    line = np.eye(1, 33, 16, dtype=np.float32)
    responses = _octave(np.asarray(cv2.resize(line, (66, 1))), 2 * CAMERA_SIGMA)
    filters = []
    for response, sigma in zip(responses, SIGMAS, strict=True):
        half = math.ceil((4 * sigma + 1) / TAPS_A_PASS) * TAPS_A_PASS // 2
        taps = response.reshape(-1, 2)[16 + half : 16 - half : -1].T
        filters.append(np.ascontiguousarray(taps / taps.sum(axis=1, keepdims=True)))
    return filters


@jit(nogil=True)
def _double(padded: Floats, margin: int, taps: Floats, wide: Floats, layer: Floats) -> None:
    width, skipped = wide.shape[1] // 2, margin - taps.shape[1] // 2
    even, odd = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(len(wide)):
        _filter(padded, y * (width + 2 * margin) + skipped, 1, taps, even, odd)
        for x in range(width):
            wide[y, 2 * x], wide[y, 2 * x + 1] = even[x], odd[x]
    for y in range(len(layer) // 2):
        start = (y + skipped) * 2 * width
        _filter(wide.ravel(), start, 2 * width, taps, layer[2 * y], layer[2 * y + 1])


@jit(fastmath=True)
def _filter(source: Floats, start: int, step: int, taps: Floats, even: Floats, odd: Floats) -> None:
    # Taps held in tuples stay in registers, and unsigned indices need no test for a negative.
    for x in range(len(even)):
        even[x] = odd[x] = 0
    for first in range(0, taps.shape[1], TAPS_A_PASS):
        evens = to_fixed_tuple(taps[0, first:], TAPS_A_PASS)
        odds = to_fixed_tuple(taps[1, first:], TAPS_A_PASS)
        for x in range(len(even)):
            even_sum, odd_sum = even[x], odd[x]
            for tap in range(TAPS_A_PASS):
                pixel = source[uintp(start + (first + tap) * step + x)]
                even_sum, odd_sum = even_sum + evens[tap] * pixel, odd_sum + odds[tap] * pixel
            even[x], odd[x] = even_sum, odd_sum
