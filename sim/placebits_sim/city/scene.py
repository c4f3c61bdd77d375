"""The one thing that the city is made of: flat textured panels. Units are metres and z is up."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import cv2
import numpy as np

from placebits_core.arrays import Bools, Bytes, Floats
from placebits_sim.city.canvas import Canvas, Colour

Vector = tuple[float, float, float]


class Texture:
    """A picture and its reductions, which keep distant and slanting panels from aliasing."""

    def __init__(self, canvas: Canvas) -> None:
        self.width, self.height = canvas.width, canvas.height
        self._reductions = {(0, 0): canvas.texels}

    def halved(self, across: int, down: int) -> Bytes:
        """The texels, halved so many times in each direction."""
        if (across, down) not in self._reductions:
            wide, tall = across >= down, down >= across
            finer = self.halved(across - wide, down - tall)
            size = max(1, finer.shape[1] >> wide), max(1, finer.shape[0] >> tall)
            self._reductions[across, down] = np.asarray(cv2.resize(finer, size), np.uint8)
        return self._reductions[across, down]


@dataclass(frozen=True)
class Panel:
    """A parallelogram, given by its texture's top left corner and the two edges from there."""

    corner: Vector
    across: Vector
    down: Vector
    texture: Texture
    two_sided: bool = False


def plain(colour: Colour) -> Texture:
    return Texture(Canvas.blank(0.1, 0.1, colour))


def upright(texture: Texture, y: float = 0, z: float = 0, two_sided: bool = False) -> Panel:
    """A texture at its own size, centred on x = 0, standing on z and facing south."""
    width, height = texture.width, texture.height
    return Panel((-width / 2, y, z + height), (width, 0, 0), (0, 0, -height), texture, two_sided)


def extruded(path: Iterable[tuple[float, float]], depth: float, texture: Texture) -> list[Panel]:
    """The skin swept out by moving a clockwise path of (x, z) points from y = 0 to `depth`."""
    return [
        Panel((x1, depth, z1), (0, -depth, 0), (x0 - x1, 0, z0 - z1), texture)
        for (x0, z0), (x1, z1) in pairwise(path)
    ]


def block(front: Texture, side: Texture, depth: float, y: float = 0, z: float = 0) -> list[Panel]:
    """An upright front with two side walls and an underside. Nobody sees a top or a back."""
    half, top = front.width / 2, z + front.height
    walls = extruded([(half, top), (half, z), (-half, z), (-half, top)], depth, side)
    return placed([upright(front, z=z), *walls], 0, y)


def placed(panels: Iterable[Panel], x: float, y: float, turn: float = 0) -> list[Panel]:
    """Panels turned anticlockwise by `turn` radians about the origin, which then moves to x, y."""
    cos, sin = math.cos(turn), math.sin(turn)

    def moved(vector: Vector, dx: float = 0, dy: float = 0) -> Vector:
        along, aside, up = vector
        return along * cos - aside * sin + dx, along * sin + aside * cos + dy, up

    return [
        replace(one, corner=moved(one.corner, x, y), across=moved(one.across), down=moved(one.down))
        for one in panels
    ]


@dataclass(frozen=True)
class Scene:
    """Panels with their geometry in arrays, so that a camera can cull them all at once."""

    panels: list[Panel]
    frames: Floats  # for each panel, the rows across, down and corner
    normals: Floats
    two_sided: Bools

    @classmethod
    def of(cls, panels: list[Panel]) -> Self:
        frames = np.array([(panel.across, panel.down, panel.corner) for panel in panels], float)
        normals = np.cross(frames[:, 1], frames[:, 0])
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return cls(panels, frames, normals, np.array([panel.two_sided for panel in panels]))
