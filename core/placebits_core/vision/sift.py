"""SIFT descriptors (Lowe 2004, 6) of upright keypoints, equal to OpenCV's but for rounding.

In an upright patch, a pixel's weight is its row's times its column's. So each column of pixels is
first summed into a strip of cells, and the strips are weighed only once.
"""

import math

import numpy as np
from numba import uintp

from placebits_core.arrays import Floats, Ints, unit
from placebits_core.compiling.jit import jit
from placebits_core.vision.scale_space import ScaleSpace

CELLS, DIRECTIONS = 4, 8
SPILLING = CELLS + 2  # with a margin of cells that takes what spills over the patch's edge
STRIP = SPILLING * DIRECTIONS
CELL_DIAMETERS = 1.5  # a cell's side, in diameters of its keypoint
MAX_SIDE_PX = 64  # of any patch, in its own octave
LARGEST_SHARE = 0.2  # of a descriptor's length in one bin, so that a glint cannot dominate it
STEPS = 512  # to which OpenCV rounds a unit descriptor, as did the features of stored indexes
# The odd powers' factors in OpenCV's arctangent of 0 to 1, here giving directions.
ARCTANGENT = tuple(
    np.float32(radians * DIRECTIONS / math.tau)
    for radians in (0.9997878, -0.3258084, 0.1555787, -0.0443266)
)


def sift(space: ScaleSpace, keypoints: Floats) -> Floats:
    """For each row of x, y and diameter, the gradients in every cell and direction."""
    sums = np.empty((len(keypoints), CELLS, CELLS, DIRECTIONS), np.float32)
    for image, pixel_px, rows in space.layers_of(keypoints):
        by_column = np.zeros((len(rows), SPILLING, SPILLING, DIRECTIONS), np.float32)
        _describe(image, keypoints[rows] / pixel_px, by_column.reshape(-1, SPILLING, STRIP))
        sums[rows] = by_column[:, 1:-1, 1:-1].swapaxes(1, 2)
    shares = unit(np.minimum(unit(sums.reshape(len(keypoints), -1)), LARGEST_SHARE))
    return np.rint(shares * STEPS)


@jit(nogil=True, fastmath=True)
def _describe(image: Floats, keypoints: Floats, sums: Floats) -> None:
    """Add to each keypoint's strips, one for each column of cells."""
    height, width = image.shape
    shares, bins = np.empty((2, MAX_SIDE_PX**2), np.float32), np.empty(MAX_SIDE_PX**2, np.uint32)
    cells, weights = np.empty(MAX_SIDE_PX, np.uintp), np.empty((MAX_SIDE_PX, 2), np.float32)
    for row in range(len(keypoints)):
        x, y = round(keypoints[row, 0]), round(keypoints[row, 1])
        reach = _weigh(CELL_DIAMETERS * keypoints[row, 2], cells, weights)
        left, right = max(x - reach, 1), min(x + reach + 1, width - 1)
        top, bottom = max(y - reach, 1), min(y + reach + 1, height - 1)
        _gradients(image, left, top, right - left, bottom - top, shares[0], shares[1], bins)
        down = slice(top - y + reach, bottom - y + reach)
        strips = _strips(shares, bins, right - left, cells[down], weights[down])
        for column in range(right - left):
            offset = uintp(left + column - x + reach)
            for side in range(2):
                weight, cell = weights[offset, side], cells[offset] + uintp(side)
                for place in range(STRIP):
                    sums[row, cell, place] += weight * strips[column, place]


@jit(fastmath=True)
def _weigh(cell_px: float, cells: Ints, weights: Floats) -> int:
    """Fill in each pixel's cell along one side of a patch, and its weights in that and the next.
    Returns how many pixels lie on each side of the middle one."""
    reach = min(math.ceil(cell_px * (CELLS + 1) / 2), MAX_SIDE_PX // 2) - 1
    for offset in range(reach + 1):
        place = (CELLS + 1) / 2 - offset / cell_px
        cell, window = int(place), math.exp(-2 * (offset / cell_px / CELLS) ** 2)
        near, far = window * (1 + cell - place), window * (place - cell)
        before, after = reach - offset, reach + offset
        cells[before], weights[before, 0], weights[before, 1] = cell, near, far
        cells[after], weights[after, 0], weights[after, 1] = CELLS - cell, far, near
    return reach


@jit(fastmath=True, error_model="numpy")
def _gradients(
    image: Floats, left: int, top: int, across: int, down: int, dx: Floats, dy: Floats, bins: Ints
) -> None:
    """Leaves each pixel's shares of two directions in `dx` and `dy`, and the first in `bins`."""
    for y in range(down):
        for x in range(across):
            row, column, at = uintp(top + y), uintp(left + x), uintp(y * across + x)
            dx[at] = image[row, uintp(left + x + 1)] - image[row, uintp(left + x - 1)]
            dy[at] = image[uintp(top + y - 1), column] - image[uintp(top + y + 1), column]
    first, third, fifth, seventh = ARCTANGENT
    for pixel in range(across * down):  # one long loop, for a row is too short to vectorise well
        u, v = dx[pixel], dy[pixel]
        tangent = min(abs(u), abs(v)) / max(abs(u), abs(v), np.float32(1e-12))
        square = tangent * tangent
        angle = tangent * (first + square * (third + square * (fifth + square * seventh)))
        angle = np.float32(DIRECTIONS / 4) - angle if abs(v) > abs(u) else angle
        angle = np.float32(DIRECTIONS / 2) - angle if u < 0 else angle
        angle = np.float32(DIRECTIONS) - angle if v < 0 else angle
        direction, length = np.int32(angle), np.sqrt(u * u + v * v)
        onward = length * (angle - np.float32(direction))
        dx[pixel], dy[pixel], bins[pixel] = length - onward, onward, direction % DIRECTIONS


@jit(fastmath=True)
def _strips(shares: Floats, bins: Ints, across: int, cells: Ints, weights: Floats) -> Floats:
    """For each column of pixels, the gradients in each row of cells and each direction."""
    strips = np.zeros((max(across, 0), STRIP), np.float32)
    for y in range(len(cells)):
        upper, lower, start = weights[y, 0], weights[y, 1], cells[y] * uintp(DIRECTIONS)
        for x in range(across):
            pixel = uintp(y * across + x)
            one, two = start + bins[pixel], start + uintp((bins[pixel] + 1) % DIRECTIONS)
            first, second = shares[0, pixel], shares[1, pixel]
            strips[x, one] += upper * first
            strips[x, two] += upper * second
            strips[x, one + uintp(DIRECTIONS)] += lower * first
            strips[x, two + uintp(DIRECTIONS)] += lower * second
    return strips
