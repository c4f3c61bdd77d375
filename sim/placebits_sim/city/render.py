"""A pinhole camera and a depth-buffered renderer: each panel is one perspective warp."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from placebits_core.arrays import Bytes, Floats
from placebits_sim.city.canvas import SUBPIXEL_BITS
from placebits_sim.city.scene import Scene, Texture, Vector

UNIT_SQUARE = np.array([(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)])


@dataclass(frozen=True)
class Camera:
    position: Floats
    projection: Floats  # takes an offset from the position to (column, row, 1) times its depth
    size: tuple[int, int]

    @classmethod
    def aimed(
        cls, position: Vector, target: Vector, roll: float, focal_px: float, size: tuple[int, int]
    ) -> Self:
        east, north, up = np.subtract(target, position)
        axes = np.array([(north, -east, 0), (0, 0, 0), (east, north, up)], float)
        axes[1] = np.cross(axes[2], axes[0])
        axes /= np.linalg.norm(axes, axis=1, keepdims=True)
        cos, sin = focal_px * math.cos(roll), focal_px * math.sin(roll)
        lens = np.array([(cos, -sin, (size[0] - 1) / 2), (sin, cos, (size[1] - 1) / 2), (0, 0, 1)])
        return cls(np.array(position, float), lens @ axes, size)

    def frustum(self) -> Floats:
        """Four planes. A projected point is in view if its product with each is positive."""
        width, height = self.size
        return np.array([(1, 0, 0), (-1, 0, width - 1), (0, 1, 0), (0, -1, height - 1)], float)


@dataclass(frozen=True)
class Light:
    sun: Floats  # towards the sun, and as long as the sun is strong
    ambient: float


def render(scene: Scene, camera: Camera, light: Light, image: Bytes) -> Floats:
    """Draw the scene over an RGBA image. Returns each pixel's inverse depth, 0 for the sky."""
    frames = scene.frames.copy()
    frames[:, 2] -= camera.position
    normals = np.cross(frames[:, 1], frames[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    in_front = -(normals * frames[:, 2]).sum(axis=1)
    two_sided = np.array([panel.two_sided for panel in scene.panels])
    facing = np.where(two_sided, abs(in_front), in_front) > 0.01
    brightness = light.ambient + np.where(two_sided, 0.15, (normals @ light.sun).clip(0))

    projected = frames @ camera.projection.T
    corners, frustum = UNIT_SQUARE @ projected, camera.frustum()
    in_view = (corners @ frustum.T > 0).any(axis=1).all(axis=1)
    shown = np.flatnonzero(facing & in_view)
    # Nearest first, so that most hidden panels are dropped before they are warped.
    shown = shown[np.argsort(corners[shown, :, 2].mean(axis=1), kind="stable")]

    nearness = np.zeros(image.shape[:2], np.float32)
    planes = frustum.tolist()
    for index, to_panel in zip(shown, np.linalg.inv(projected[shown].mT), strict=True):
        if outline := _clipped(corners[index].tolist(), planes):
            texture = scene.panels[index].texture
            _draw(texture, np.array(outline), to_panel, brightness[index], image, nearness)
    return nearness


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


def _draw(
    texture: Texture,
    outline: Floats,
    to_panel: Floats,
    brightness: float,
    image: Bytes,
    nearness: Floats,
) -> None:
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
    mask &= near > nearness[window]
    if not cv2.countNonZero(mask):
        return

    texels = _reduction(texture, to_panel, outline.mean(axis=0))
    to_texel = np.array([(texels.shape[1], 0, -0.5), (0, texels.shape[0], -0.5), (0, 0, 1)])
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE
    patch = cv2.warpPerspective(texels, to_texel @ to_panel, (width, height), None, flags, border)
    mask &= cv2.extractChannel(patch, 3) > 127
    cv2.copyTo(cv2.convertScaleAbs(patch, patch, brightness), mask, image[window])
    cv2.copyTo(near, mask, nearness[window])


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
