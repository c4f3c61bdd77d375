"""Buildings in three dimensions. Each has its front on y = 0, centred and facing south."""

import math
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from placebits_core.arrays import Floats
from placebits_sim.city.canvas import Canvas, Colour, arc, pick, shaded
from placebits_sim.city.facades import BAY_M, Style, house_front, landmark_front, rosette
from placebits_sim.city.scene import Panel, Texture, block, extruded, placed, plain, upright

DEPTH_M = 12.0
ROOFS: list[Colour] = [(150, 80, 58), (84, 88, 98), (120, 72, 58), (92, 140, 124)]


def house(rng: Generator, style: Style, bays: int) -> list[Panel]:
    return _body(rng, style, house_front(rng, style, bays, int(rng.integers(2, 5))))


def landmark(rng: Generator, style: Style, bays: int, name: str) -> list[Panel]:
    front = landmark_front(rng, style, bays, 3, name)
    crown = pick(rng, [_gable, _gable, _tower])(rng, style, front.height)
    porch = _portico(rng, style) if rng.random() < 0.4 else []
    return _body(rng, style, front) + crown + porch


def _body(rng: Generator, style: Style, front: Canvas) -> list[Panel]:
    """Walls, a cornice and a pitched roof."""
    width, eaves, pitch = front.width, front.height, rng.uniform(3.5, 5.5)
    walls = block(Texture(front), style.side, DEPTH_M)
    cornice = _slab(style.trim, width, 0.35, 0.4, eaves)
    ridge = (-width / 2, DEPTH_M / 2, eaves + pitch)
    roof = Panel(ridge, (width, 0, 0), (0, -DEPTH_M / 2, -pitch), plain(pick(rng, ROOFS)))
    west = Panel(
        (-width / 2, DEPTH_M, eaves + pitch), (0, -DEPTH_M, 0), (0, 0, -pitch), style.roof_end
    )
    east = replace(west, corner=(width / 2, 0, eaves + pitch), across=(0, DEPTH_M, 0))
    return [*walls, *cornice, roof, west, east]


def _slab(colour: Colour, width: float, height: float, reach: float, z: float) -> list[Panel]:
    """A plain block that reaches out from the front."""
    edge = Texture(Canvas.blank(width, height, colour))
    return block(edge, plain(shaded(colour, 0.7)), reach, -reach, z)


def _gable(rng: Generator, style: Style, eaves: float) -> list[Panel]:
    half, height = pick(rng, [1.5, 2.5]) * BAY_M, rng.uniform(3.8, 5.2)
    steps = np.repeat(np.linspace(0, 1, 5), 2)
    stair = np.column_stack([1 - 0.8 * steps[:-1], steps[1:]])
    outlines: list[Floats] = [
        np.array([(1, 0), (1, 0.15), (0, 1), (-1, 0.15), (-1, 0)]),
        np.vstack([stair, stair[::-1] * (-1, 1)]),
        arc(0, 0, 1, 1),
    ]
    outline = pick(rng, outlines) * (half, height - 0.1) + (half, 0)
    gable = style.bare(2 * half, height).cut_to(outline)
    gable.line(outline, style.trim, 0.3)
    rosette(rng, gable, half, 0.45 * height, 0.27 * height)
    return [upright(Texture(gable), -0.1, eaves)]


def _tower(rng: Generator, style: Style, eaves: float) -> list[Panel]:
    width, height, spire = rng.uniform(4, 5.5), rng.uniform(4, 5.5), rng.uniform(2.5, 6)
    face = style.bare(width, height)
    rosette(rng, face, width / 2, height / 2, 0.3 * width)
    face.ledge(width / 2, height - 0.3, width, 0.3, style.trim)
    slates = Canvas.blank(4, 4)
    slates.shape([(0, 0), (2, 4), (4, 0)], pick(rng, ROOFS))
    half = width / 2 + 0.2
    peak = (-half, 0, eaves + height + spire)
    side = [
        upright(Texture(face), -width / 2, eaves),
        Panel(peak, (2 * half, 0, 0), (0, -half, -spire), Texture(slates), two_sided=True),
    ]
    turns = (-math.pi / 2, 0, math.pi / 2)
    return [panel for turn in turns for panel in placed(side, 0, width / 2 - 0.1, turn)]


def _portico(rng: Generator, style: Style) -> list[Panel]:
    """Four columns under a pediment."""
    reach, top, half = 2.0, rng.uniform(6, 7.5), 5.2
    column = _slab(style.trim, 0.55, top, 0.55, 0)
    columns = [panel for x in (-4.6, -2, 2, 4.6) for panel in placed(column, x, 0.6 - reach)]
    slopes = [(-half, top + 0.5), (0, top + 2.7), (half, top + 0.5)]
    pediment = Canvas.blank(2 * half, 2.2)
    pediment.shape([(0, 0), (half, 2.2), (2 * half, 0)], style.trim)
    pediment.shape([(1.4, 0.2), (half, 1.85), (2 * half - 1.4, 0.2)], shaded(style.trim, 0.7))
    rosette(rng, pediment, half, 0.9, 0.55)
    return [
        *columns,
        *_slab(style.trim, 2 * half, 0.5, reach, top),
        upright(Texture(pediment), -reach, top + 0.5),
        *placed(extruded(slopes, reach, plain(pick(rng, ROOFS))), 0, -reach),
    ]
