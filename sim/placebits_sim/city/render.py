"""A pinhole camera and a depth-buffered renderer: each panel is one perspective warp."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from placebits_core.arrays import Bytes, Floats, Ints
from placebits_sim.city.canvas import SUBPIXEL_BITS
from placebits_sim.city.scene import Scene, Texture

EDGE_ON = 1e-4  # the sine of the angle below which a panel has no image to speak of
UNIT_SQUARE = np.array([(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)])


@dataclass(frozen=True)
class Camera:
    position: Floats
    projection: Floats  # takes an offset from the position to (column, row, 1) times its depth
    size: tuple[int, int]

    @classmethod
    def aimed(
        cls, position: Floats, target: Floats, roll: float, focal_px: float, size: tuple[int, int]
    ) -> Self:
        east, north, up = target - position
        axes = np.array([(north, -east, 0), (0, 0, 0), (east, north, up)], float)
        axes[1] = np.cross(axes[2], axes[0])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        cos, sin = focal_px * math.cos(roll), focal_px * math.sin(roll)
        lens = np.array([(cos, -sin, (size[0] - 1) / 2), (sin, cos, (size[1] - 1) / 2), (0, 0, 1)])
        return cls(position, lens @ axes, size)

    def matrix(self) -> Floats:
        """Takes a point to its column, row and inverse depth, in homogeneous coordinates."""
        rows = np.column_stack([self.projection, -self.projection @ self.position])
        return np.array([rows[0], rows[1], (0, 0, 0, 1), rows[2]])

    def frustum(self) -> Floats:
        """Four planes. A projected point is in view if its product with each is positive."""
        width, height = self.size
        return np.array([(1, 0, 0), (-1, 0, width - 1), (0, 1, 0), (0, -1, height - 1)], float)


class View(NamedTuple):
    """What each pixel shows, before it is lit."""

    colours: Bytes
    nearness: Floats  # inverse depth, which is linear across a panel's image; 0 for the backdrop
    panel: Ints  # -1 for the backdrop


def render(scene: Scene, camera: Camera, backdrop: Bytes) -> View:
    frames = scene.frames.copy()
    frames[:, 2] -= camera.position
    sight_lines = -frames[:, 2] / np.linalg.norm(frames[:, 2], axis=1, keepdims=True)
    squareness = (scene.normals * sight_lines).sum(axis=1)
    facing = np.where(scene.two_sided, abs(squareness), squareness) > EDGE_ON

    projected = frames @ camera.projection.T
    corners, frustum = UNIT_SQUARE @ projected, camera.frustum()
    in_view = (corners @ frustum.T > 0).any(axis=1).all(axis=1)
    shown = np.flatnonzero(facing & in_view)
    # Nearest first, so that most hidden panels are dropped before they are warped.
    shown = shown[np.argsort(corners[shown, :, 2].mean(axis=1), kind="stable")]

    colours = np.asarray(cv2.resize(backdrop, camera.size), np.uint8)
    shape = colours.shape[:2]
    view = View(colours, np.zeros(shape, np.float32), np.full(shape, -1, np.int32))
    planes = frustum.tolist()
    for index, to_panel in zip(shown.tolist(), np.linalg.inv(projected[shown].mT), strict=True):
        if outline := _clipped(corners[index].tolist(), planes):
            _draw(view, index, scene.panels[index].texture, np.array(outline), to_panel)
    return view


def _clipped(polygon: list[list[float]], planes: list[list[float]]) -> list[tuple[float, float]]:
    """The pixel outline of the part of a projected polygon in view (Sutherland–Hodgman)."""
    for a, b, c in planes:
        sides = [a * x + b * y + c * depth for x, y, depth in polygon]
        kept = []
        for index, (point, side) in enumerate(zip(polygon, sides, strict=True)):
            if side * sides[index - 1] < 0:
                share = side / (side - sides[index - 1])
                edge = zip(point, polygon[index - 1], strict=True)
                kept.append([here + share * (there - here) for here, there in edge])
            if side >= 0:
                kept.append(point)
        polygon = kept
    return [(x / depth, y / depth) for x, y, depth in polygon]


def _draw(view: View, index: int, texture: Texture, outline: Floats, to_panel: Floats) -> None:
    """`to_panel` takes a pixel to its (across, down, 1) on the panel, divided by its depth."""
    left, top, width, height = cv2.boundingRect((outline + 0.5).astype(np.int32))
    window = np.s_[top : top + height, left : left + width]
    to_panel = to_panel @ np.array([(1, 0, left), (0, 1, top), (0, 0, 1)])
    outline = outline - (left, top)

    mask = np.zeros((height, width), np.uint8)
    subpixels = (outline * 2**SUBPIXEL_BITS).astype(np.int32)
    cv2.fillConvexPoly(mask, subpixels, 1, cv2.LINE_8, SUBPIXEL_BITS)
    per_column, per_row, first = to_panel[2].tolist()
    columns, rows = np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)
    near = (per_column * columns + first) + (per_row * rows)[:, None]
    mask &= near > view.nearness[window]
    if not cv2.countNonZero(mask):
        return

    texels = _reduction(texture, to_panel, outline.sum(axis=0) / len(outline))
    to_texel = np.array([(texels.shape[1], 0, -0.5), (0, texels.shape[0], -0.5), (0, 0, 1)])
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    patch = cv2.warpPerspective(texels, to_texel @ to_panel, (width, height), None, flags, border)
    mask &= cv2.extractChannel(patch, 3) > 127
    cv2.copyTo(patch, mask, view.colours[window])
    cv2.copyTo(near, mask, view.nearness[window])
    np.copyto(view.panel[window], index, where=mask.view(bool))


def _reduction(texture: Texture, to_panel: Floats, pixel: Floats) -> Bytes:
    """The reduction of a texture that has one or two texels to a pixel around `pixel`."""
    *axes, (near_x, near_y, near_0) = to_panel.tolist()
    x, y = pixel.tolist()
    near = near_x * x + near_y * y + near_0
    halvings = []
    for (per_x, per_y, first), texels in zip(axes, texture.halved(0, 0).shape[1::-1], strict=True):
        at = (per_x * x + per_y * y + first) / near
        step = texels * math.hypot(per_x - at * near_x, per_y - at * near_y) / near
        halvings.append(int(math.log2(max(1.2 * step, 1))))
    return texture.halved(*halvings)
