"""What gets between a camera and a building: trees, lamps, people and vehicles."""

import math

import numpy as np
from numpy.random import Generator

from placebits_sim.city.canvas import DARK, PALE, Canvas, Colour, arc, pick, shaded
from placebits_sim.city.facades import GLASS, PAINTS
from placebits_sim.city.scene import Panel, Texture, extruded, placed, plain, upright

LEAVES: list[Colour] = [(84, 124, 56), (104, 136, 58), (66, 108, 62), (150, 140, 56)]
SKINS: list[Colour] = [(232, 190, 160), (196, 144, 108), (130, 88, 62), (92, 62, 46)]
BRIGHTS: list[Colour] = [(186, 48, 44), (54, 96, 164), (226, 186, 64), (170, 174, 180), PALE]

# Length, height, and the side view in fractions of those, clockwise from the rear bumper.
CAR = 4.3, 1.5, [(0, 0.2), (0, 0.6), (0.14, 1), (0.58, 1), (0.75, 0.62), (1, 0.52), (1, 0.2)]
VAN = 5.4, 2.4, [(0, 0.13), (0, 0.55), (0, 1), (0.76, 1), (0.88, 0.55), (1, 0.45), (1, 0.13)]
BUS = 10.5, 3.1, [(0, 0.1), (0, 0.45), (0.01, 1), (0.98, 1), (1, 0.45), (1, 0.3), (1, 0.1)]


def tree(rng: Generator) -> list[Panel]:
    height, radius, leaves = rng.uniform(6.5, 9), rng.uniform(2, 2.8), pick(rng, LEAVES)
    canvas = Canvas.blank(2 * radius + 1, height)
    centre = np.array([radius + 0.5, height - radius - 0.5])
    canvas.box(centre[0], 0, 0.3, centre[1], (74, 60, 48))
    for bough in rng.uniform(-0.5, 0.5, (12, 2)) * radius * 1.15 + centre:
        canvas.line([(centre[0], centre[1] - radius), tuple(bough)], (74, 60, 48), 0.1)
        for dx, dy, tone in rng.uniform(-1, 1, (60, 3)).tolist():
            x, y = bough + 0.4 * radius * np.array([dx, dy * math.sqrt(1 - dx * dx)])
            canvas.disc(x, y, 0.14, shaded(leaves, 0.9 + 0.25 * dy + 0.2 * tone))
    return _crossed(canvas)


def lamp() -> list[Panel]:
    canvas = Canvas.blank(0.8, 4.8)
    canvas.box(0.4, 0, 0.2, 0.9, DARK)
    canvas.box(0.4, 0, 0.08, 4, DARK)
    canvas.shape([(0.28, 3.9), (0.1, 4.45), (0.4, 4.75), (0.7, 4.45), (0.52, 3.9)], DARK)
    canvas.shape([(0.33, 4), (0.22, 4.4), (0.58, 4.4), (0.47, 4)], PALE)
    return _crossed(canvas)


def _crossed(canvas: Canvas) -> list[Panel]:
    """Two cut-outs at right angles. Unlike one that turns to the camera, they stay put."""
    cutout = [upright(Texture(canvas), two_sided=True)]
    return placed(cutout, 0, 0, math.pi / 4) + placed(cutout, 0, 0, -math.pi / 4)


def person(rng: Generator) -> list[Panel]:
    # Painted three times life size, since people come close to the camera.
    canvas, stride = Canvas.blank(2.4, 5.4), rng.uniform(0.2, 0.55)
    coat, trousers, skin = pick(rng, PAINTS + BRIGHTS), pick(rng, PAINTS), pick(rng, SKINS)
    for side in -1, 1:
        foot = 1.2 + side * stride
        canvas.line([(1.2 + side * 0.22, 2.6), (foot, 0.3)], shaded(trousers, 0.7), 0.42)
        canvas.box(foot, 0, 0.5, 0.2, DARK)
        canvas.disc(1.2 + side * 0.78, 2.45, 0.13, skin)
        canvas.line([(1.2 + side * 0.55, 4.15), (1.2 + side * 0.76, 2.7)], shaded(coat, 0.8), 0.3)
    canvas.shape([(0.68, 2.3), (0.66, 4.25), (1.2, 4.5), (1.74, 4.25), (1.72, 2.3)], coat)
    canvas.shape(arc(1.2, 4.8, 0.29, 0.38, turns=1), skin)
    canvas.shape(arc(1.2, 4.9, 0.33, 0.36), shaded((110, 80, 50), rng.uniform(0.3, 1.5)))
    height = rng.uniform(1.6, 1.9)
    return [Panel((-0.4, 0, height), (0.8, 0, 0), (0, 0, -height), Texture(canvas), True)]


def vehicle(rng: Generator) -> list[Panel]:
    length, height, profile = pick(rng, [CAR, CAR, CAR, CAR, VAN, BUS])
    outline, paint = np.multiply(profile, (length, height)), pick(rng, BRIGHTS + PAINTS)
    side = Canvas.blank(length, height)
    side.shape(outline, paint)
    cabin = outline[1:5]
    side.shape(cabin + np.array([(1, 0), (1, -1), (-1, -1), (-1, 0)]) * 0.14, GLASS)
    for x in np.arange(1.7, cabin[2, 0], 1.4):
        side.box(x, 0.4, 0.1, height - 0.45, shaded(paint, 0.85))
    for x in 0.19 * length, 0.81 * length:
        side.disc(x, 0.36, 0.36, DARK)
        side.disc(x, 0.36, 0.17, (170, 170, 174))
    path = [(x - length / 2, z) for x, z in outline.tolist()]
    body = [
        panel
        for edge, colour in enumerate([paint, GLASS, paint, GLASS, paint, paint])
        for panel in extruded(path[edge : edge + 2], 1.8, plain(shaded(colour, 0.85)))
    ]
    flank = Texture(side)
    return placed([*body, *(upright(flank, y, two_sided=True) for y in (0, 1.8))], 0, -0.9)
