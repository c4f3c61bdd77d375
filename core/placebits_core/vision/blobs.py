"""The blobs in a photo: extrema of the difference of Gaussians (Lowe 2004, 3 and 4).

They are OpenCV's keypoints, found without storing the differences or giving each point an
orientation, for which a phone has no use.
"""

import numpy as np
from numba import uintp

from placebits_core.arrays import Floats
from placebits_core.compiling.jit import jit
from placebits_core.vision.scale_space import BASE_SIGMA, LAYERS, ScaleSpace

BORDER_PX = 5
EDGE_RATIO = 10  # of principal curvatures, beyond which a blob is part of an edge
MOST_MOVES = 5


def find_blobs(space: ScaleSpace, contrast: float) -> Floats:
    """Rows of x, y and diameter in the photo's pixels, strongest first."""
    found = [np.empty((0, 4))]
    for octave, layers in space.octaves.items():
        blobs = np.reshape(_blobs(layers, 255 * contrast / LAYERS), (-1, 4))
        blobs[:, :3] *= 2.0**octave
        found.append(blobs)
    blobs = np.concatenate(found)
    blobs = blobs[np.lexsort((blobs[:, 0], blobs[:, 1], -blobs[:, 3]))]
    distinct = np.diff(blobs, axis=0, prepend=-1).any(axis=1)  # two extrema may settle on one blob
    return blobs[distinct, :3].astype(np.float32)


@jit(fastmath=True)
def _dog(layers: Floats, layer: int, y: int, x: int) -> np.float32:
    # Unsigned indices spare numba a test for negative ones, which would stop it vectorising.
    row, column = uintp(y), uintp(x)
    return np.float32(layers[uintp(layer + 1), row, column] - layers[uintp(layer), row, column])


@jit(nogil=True, fastmath=True)
def _blobs(layers: Floats, least: float) -> list[tuple[float, float, float, float]]:
    """Each one's x, y, diameter and strength."""
    _, height, width = layers.shape
    found, likely = [], np.zeros(width // 8 * 8 + 8, np.uint8)
    eights = likely.view(np.uint64)
    for y in range(BORDER_PX, height - BORDER_PX):
        for layer in range(1, LAYERS + 1):
            # A test of the nearest neighbours, with no branches, rules out nearly every pixel.
            for x in range(BORDER_PX, width - BORDER_PX):
                left, right = _dog(layers, layer, y, x - 1), _dog(layers, layer, y, x + 1)
                up, down = _dog(layers, layer, y - 1, x), _dog(layers, layer, y + 1, x)
                finer, coarser = _dog(layers, layer - 1, y, x), _dog(layers, layer + 1, y, x)
                high = max(left, right, up, down, finer, coarser, np.float32(least / 2))
                low = min(left, right, up, down, finer, coarser, np.float32(-least / 2))
                here = _dog(layers, layer, y, x)
                likely[uintp(x)] = (here >= high) | (here <= low)
            for eight in range(len(eights)):
                for x in range(8 * eight, 8 * eight + 8 * (eights[eight] != 0)):
                    if likely[x] and _is_extreme(layers, layer, y, x):
                        blob = _settled(layers, layer, y, x)
                        if blob[3] >= least:
                            found.append(blob)
    return found


@jit(fastmath=True)
def _is_extreme(layers: Floats, layer: int, y: int, x: int) -> bool:
    here = high = low = _dog(layers, layer, y, x)
    for near in range(27):
        other = _dog(layers, layer + near // 9 - 1, y + near // 3 % 3 - 1, x + near % 3 - 1)
        high, low = max(high, other), min(low, other)
    return bool(here == (high if here > 0 else low))


@jit(fastmath=True)
def _settled(layers: Floats, layer: int, y: int, x: int) -> tuple[float, float, float, float]:
    """The peak of a quadratic fitted near an extremum. A poor one has a strength of -1."""
    _, height, width = layers.shape

    def at(right: int, down: int, up_scale: int) -> float:
        return float(_dog(layers, layer + up_scale, y + down, x + right))

    for _ in range(MOST_MOVES):
        here = at(0, 0, 0)
        dx, xx = (at(1, 0, 0) - at(-1, 0, 0)) / 2, at(1, 0, 0) + at(-1, 0, 0) - 2 * here
        dy, yy = (at(0, 1, 0) - at(0, -1, 0)) / 2, at(0, 1, 0) + at(0, -1, 0) - 2 * here
        ds, ss = (at(0, 0, 1) - at(0, 0, -1)) / 2, at(0, 0, 1) + at(0, 0, -1) - 2 * here
        xy = (at(1, 1, 0) - at(-1, 1, 0) - at(1, -1, 0) + at(-1, -1, 0)) / 4
        xs = (at(1, 0, 1) - at(-1, 0, 1) - at(1, 0, -1) + at(-1, 0, -1)) / 4
        ys = (at(0, 1, 1) - at(0, -1, 1) - at(0, 1, -1) + at(0, -1, -1)) / 4
        # Newton's step, by the Hessian's cofactors.
        c_xx, c_yy, c_ss = yy * ss - ys * ys, xx * ss - xs * xs, xx * yy - xy * xy
        c_xy, c_xs, c_ys = xs * ys - xy * ss, xy * ys - xs * yy, xy * xs - xx * ys
        determinant = xx * c_xx + xy * c_xy + xs * c_xs
        if abs(determinant) < 1e-9:
            break
        to_x = -(c_xx * dx + c_xy * dy + c_xs * ds) / determinant
        to_y = -(c_xy * dx + c_yy * dy + c_ys * ds) / determinant
        to_s = -(c_xs * dx + c_ys * dy + c_ss * ds) / determinant
        if max(abs(to_x), abs(to_y), abs(to_s)) < 0.5:
            if (xx + yy) ** 2 * EDGE_RATIO >= (EDGE_RATIO + 1) ** 2 * c_ss:
                break
            diameter = 2 * BASE_SIGMA * 2 ** ((layer + to_s) / LAYERS)
            return x + to_x, y + to_y, diameter, abs(here + (dx * to_x + dy * to_y + ds * to_s) / 2)
        x, y, layer = x + round(to_x), y + round(to_y), layer + round(to_s)
        if not 1 <= layer <= LAYERS or min(x, y, width - 1 - x, height - 1 - y) < BORDER_PX:
            break
    return 0.0, 0.0, 0.0, -1.0
