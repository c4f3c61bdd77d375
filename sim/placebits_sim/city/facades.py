"""The fronts of buildings. All are put together from a few styles, so that many look alike."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.random import Generator

from placebits_sim.city.canvas import DARK, PALE, Canvas, Colour, arc, archway, pick, shaded
from placebits_sim.city.names import SHOPS
from placebits_sim.city.scene import Texture

BAY_M = 3.0
STOREY_M = 3.5
GLASS: Colour = (52, 64, 78)
BRICKS = [(164, 88, 66), (140, 78, 64), (190, 140, 98)]
STONES = [(208, 196, 170), (182, 178, 170), (214, 184, 140)]
PLASTERS = [(232, 204, 140), (222, 170, 150), (176, 198, 186), (226, 220, 204), (170, 186, 206)]
PAINTS = [(38, 84, 64), (122, 38, 42), (40, 62, 104), (84, 56, 38), (48, 50, 54), (170, 110, 40)]


@dataclass(frozen=True)
class Style:
    """A bare bay of wall, and bays with windows, which differ in their curtains and flowers."""

    wall: Canvas
    windows: list[Canvas]
    trim: Colour

    @classmethod
    def invented(cls, rng: Generator) -> Self:
        wall, trim = _wall(rng), shaded(PALE, rng.uniform(0.88, 1.02))
        design = int(rng.integers(2**32))
        windows = [Canvas(wall.texels.copy()) for _ in range(8)]
        for bay in windows:
            _window(bay, trim, np.random.default_rng(design), rng)
        return cls(wall, windows, trim)

    @cached_property
    def side(self) -> Texture:
        return Texture(self.bare(12, 10))

    @cached_property
    def roof_end(self) -> Texture:
        return Texture(self.bare(12, 4).cut_to([(0, 0), (6, 4), (12, 0)]))

    def bare(self, width: float, height: float) -> Canvas:
        rows, columns, _ = Canvas.blank(width, height).texels.shape
        repeats = int(height / STOREY_M) + 1, int(width / BAY_M) + 1, 1
        return Canvas(np.tile(self.wall.texels, repeats)[:rows, :columns].copy())

    def storeys(self, rng: Generator, bays: int, storeys: int) -> Canvas:
        """Rows of windows between a plinth and a cornice."""
        rows = [[pick(rng, self.windows).texels for _ in range(bays)] for _ in range(storeys)]
        front = Canvas(np.vstack([np.hstack(row) for row in rows]))
        middle, width = front.width / 2, front.width
        front.box(middle, 0, width, 0.45, shaded(self.trim, 0.55))
        for storey in range(1, pick(rng, [2, storeys])):
            front.ledge(middle, storey * STOREY_M, width, 0.14, self.trim)
        for x in 0.1, width - 0.1:
            front.box(x, 0.45, 0.3, front.height, shaded(self.trim, 0.85))
        return front


def _wall(rng: Generator) -> Canvas:
    colours, length, course = pick(
        rng, [(BRICKS, 0.5, 1 / 6), (STONES, 1.0, 0.5), (PLASTERS, 0, 0), (PLASTERS, 0, 0)]
    )
    colour = pick(rng, colours)
    wall = Canvas.blank(BAY_M, STOREY_M, shaded(colour, 0.84 if course else 1))
    for row in range(round(STOREY_M / course) if course else 0):
        for x in np.arange(row % 2 * length / 2, BAY_M + 0.1, length).tolist():
            tone = shaded(colour, rng.uniform(0.9, 1.08))
            wall.box(x, row * course, length - 0.08, course - 0.08, tone)
    return wall


def _window(bay: Canvas, trim: Colour, design: Generator, tenant: Generator) -> None:
    x, sill = BAY_M / 2, 0.75
    width, height = design.uniform(1.0, 1.5), design.uniform(1.7, 2.1)
    rise, top = pick(design, [0, 0, 0.2, width / 2]), sill + height
    bay.shape(archway(x, sill, width + 0.34, height + 0.17, rise * 1.25), trim)
    bay.shape(archway(x, sill, width, height, rise), shaded(GLASS, tenant.uniform(0.6, 1.5)))
    if tenant.random() < 0.5:
        blind = tenant.uniform(0.2, 1.0)
        bay.box(x, top - rise - blind, width - 0.1, blind, shaded(PALE, tenant.uniform(0.55, 0.8)))
    for bar in np.linspace(sill, top - rise, design.integers(3, 6))[1:]:
        bay.box(x, bar, width, 0.03, trim)
    bay.box(x, sill, 0.04, height, trim)
    bay.ledge(x, sill - 0.12, width + 0.5, 0.12, trim)

    head, dressing, paint = design.integers(3), design.integers(3), pick(design, PAINTS)
    if head and not rise:
        bay.ledge(x, top + 0.28, width + 0.6, 0.1, trim)
    if head == 2 and not rise:
        bay.shape([(x - 0.9, top + 0.38), (x, top + 0.68), (x + 0.9, top + 0.38)], trim)
    if dressing == 1:
        for side in -1, 1:
            bay.box(x + side * (width / 2 + 0.35), sill, 0.45, height - rise, paint)
    if dressing == 2:
        bay.box(x, sill + 0.6, width + 0.5, 0.04, DARK)
        for rail in np.linspace(-0.5, 0.5, 9):
            bay.box(x + rail * (width + 0.5), sill - 0.1, 0, 0.7, DARK)


def house_front(rng: Generator, style: Style, bays: int, storeys: int) -> Canvas:
    front = style.storeys(rng, bays, storeys)
    if rng.random() < 0.65:
        _shop(rng, front, bays)
    _door(front, (rng.integers(bays) + 0.5) * BAY_M, 1.3, 2.4, 0, pick(rng, PAINTS), style.trim)
    front.weather(rng)
    return front


def _shop(rng: Generator, front: Canvas, bays: int) -> None:
    paint, middle = pick(rng, PAINTS), front.width / 2
    front.box(middle, 0, front.width - 0.7, 3.4, paint)
    front.text(pick(rng, SHOPS), middle, 3.0, front.width - 2, PALE)
    for bay in range(bays):
        x = (bay + 0.5) * BAY_M
        front.box(x, 0.55, 2.1, 1.95, shaded(GLASS, 1.2))
        for dx, y, width, height, *colour in rng.random((4, 7)).tolist():
            goods = tuple(70 + 130 * channel for channel in colour)
            front.box(x + 1.5 * dx - 0.75, 0.6 + y, 0.15 + width / 3, 0.2 + height / 2, goods)


def _door(
    front: Canvas, x: float, width: float, height: float, rise: float, paint: Colour, trim: Colour
) -> None:
    front.shape(archway(x, 0, width + 0.5, height + 0.25, rise * 1.2), trim)
    front.shape(archway(x, 0, width, height, rise), shaded(paint, 0.7))
    for side in -1, 1:
        for y in 0.3, 0.3 + (height - rise) / 2:
            front.ledge(x + side * width / 4, y, width / 3.4, (height - rise) / 2 - 0.45, paint)


def landmark_front(rng: Generator, style: Style, bays: int, storeys: int, name: str) -> Canvas:
    """A front with a portal, a name board, and ornament that no other building has."""
    front = style.storeys(rng, bays, storeys)
    middle, paint = front.width / 2, pick(rng, PAINTS)
    for bay in range(1, bays, pick(rng, [1, bays - 2])):
        front.box(bay * BAY_M + 0.08, 0, 0.45, front.height, shaded(style.trim, 0.5))
        front.box(bay * BAY_M, 0, 0.45, front.height, style.trim)
    _door(front, middle, 2.2, 3.2, pick(rng, [0, 0.4, 1.1]), paint, style.trim)
    _frieze(rng, front, pick(rng, [2, storeys]) * STOREY_M - 0.7, paint, style.trim)
    front.ledge(middle, 3.5, 8.4, 0.85, paint)
    front.text(name.upper(), middle, 3.92, 8, PALE)
    for side in -1, 1:
        _banner(rng, front, middle + side * 1.5 * BAY_M)
    front.weather(rng)
    return front


def _frieze(rng: Generator, front: Canvas, y: float, paint: Colour, trim: Colour) -> None:
    motif, step = rng.uniform((-0.5, 0.1), (0.5, 0.7), (6, 2)), rng.uniform(0.9, 1.5)
    front.ledge(front.width / 2, y, front.width, 0.8, trim)
    for x in np.arange(step / 2, front.width, step):
        front.shape(motif * (step, 1) + (x, y), paint)


def _banner(rng: Generator, front: Canvas, x: float) -> None:
    front.ledge(x, 4.7, 1.3, 3.0, pick(rng, PAINTS))
    for colour in PALE, (224, 180, 70), PALE:
        front.shape(rng.uniform((x - 0.6, 4.8), (x + 0.6, 7.6), (4, 2)), colour)


def rosette(rng: Generator, wall: Canvas, x: float, y: float, radius: float) -> None:
    """A rose window, dial or crest: a random figure, repeated around a centre."""
    ground, ink = pick(rng, [(PALE, DARK), (GLASS, PALE), (pick(rng, PAINTS), (230, 196, 100))])
    wall.shape(arc(x, y, radius + 0.15, radius + 0.15, turns=1), ink)
    wall.shape(arc(x, y, radius, radius, turns=1), ground)
    petals = rng.integers(3, 9)
    petal = radius * rng.uniform(0.1, 0.95, 5) * np.exp(2j * np.pi * rng.random(5) / petals)
    for turn in np.exp(2j * np.pi * np.arange(petals) / petals):
        wall.shape(np.column_stack([x + (petal * turn).real, y + (petal * turn).imag]), ink)
