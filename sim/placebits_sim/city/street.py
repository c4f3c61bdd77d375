"""A district's plan, built: the ground, two rows of buildings, trees and lamps."""

import math

import numpy as np
from numpy.random import Generator

from placebits_sim.city.buildings import house, landmark
from placebits_sim.city.canvas import PALE, Canvas, pick, shaded
from placebits_sim.city.facades import BAY_M, Style
from placebits_sim.city.plan import HALF_ROAD_M, HALF_STREET_M, SIDE_STREET_M, District
from placebits_sim.city.props import lamp, tree
from placebits_sim.city.scene import Panel, Texture, placed, plain

STYLES = 3  # in a district: the fewer, the more its buildings look alike
STRETCH_M = 12.0  # the ground is laid in pieces, so that each can be as sharp as its distance needs
ASPHALT = (98, 98, 102)
PAVING = (176, 168, 156)


def build_street(rng: Generator, district: District) -> list[Panel]:
    styles = [Style.invented(rng) for _ in range(STYLES)]
    panels = _ground(rng, district.length_m) + _trees_and_lamps(rng, district.length_m)
    for side in -1, 1:
        panels += _row(rng, styles, district, side)
        # Houses across each side street close the view.
        end_x = district.length_m / 2 + side * (district.length_m / 2 + SIDE_STREET_M)
        panels += placed(_terrace(rng, styles, -7, 7), end_x, 0, -side * math.pi / 2)
    return panels


def _row(rng: Generator, styles: list[Style], district: District, side: int) -> list[Panel]:
    """One side's landmarks, and the houses between them."""
    panels, built = [], 0
    turn, y = (0 if side > 0 else math.pi), side * HALF_STREET_M

    def houses(start: int, stop: int) -> list[Panel]:
        return placed(
            _terrace(rng, styles, 0, stop - start), (start, stop)[side < 0] * BAY_M, y, turn
        )

    for lot in district.lots:
        if lot.side == side:
            building = landmark(rng, pick(rng, styles), lot.bays, lot.name)
            panels += houses(built, lot.first_bay) + placed(building, lot.x, y, turn)
            built = lot.first_bay + lot.bays
    return panels + houses(built, district.bays)


def _terrace(rng: Generator, styles: list[Style], start: int, stop: int) -> list[Panel]:
    """Houses wall to wall along the x axis, from one bay to another."""
    panels = []
    while start < stop:
        bays = stop - start if stop - start <= 5 else int(rng.integers(3, 5))
        x, setback = (start + bays / 2) * BAY_M, rng.uniform(0.1, 1.2)
        panels += placed(house(rng, pick(rng, styles), bays), x, setback)
        start += bays
    return panels


def _ground(rng: Generator, length_m: float) -> list[Panel]:
    half = HALF_STREET_M + 1.5
    stretch, middle = Canvas.blank(STRETCH_M, 2 * half, shaded(PAVING, 0.85)), STRETCH_M / 2
    for y in np.arange(0, 2 * half, 0.75).tolist():
        for x in np.arange(0.5, STRETCH_M).tolist():
            stretch.box(x, y, 0.92, 0.67, shaded(PAVING, rng.uniform(0.95, 1.05)))
    stretch.box(middle, half - HALF_ROAD_M - 0.3, STRETCH_M, 2 * HALF_ROAD_M + 0.6, PALE)
    stretch.box(middle, half - HALF_ROAD_M, STRETCH_M, 2 * HALF_ROAD_M, ASPHALT)
    for x in 3, 9:
        stretch.box(x, half - 0.08, 3, 0.16, PALE)
    stretch.weather(rng)
    texture, reach = Texture(stretch), 2000.0
    return [
        Panel((-reach, reach, -0.1), (2 * reach, 0, 0), (0, -2 * reach, 0), plain(ASPHALT)),
        *(
            Panel((x, half, 0), (STRETCH_M, 0, 0), (0, -2 * half, 0), texture)
            for x in np.arange(0, length_m, STRETCH_M).tolist()
        ),
    ]


def _trees_and_lamps(rng: Generator, length_m: float) -> list[Panel]:
    kinds = [tree(rng) for _ in range(4)] + [lamp()] * 4
    return [
        panel
        for side in (-1, 1)
        for x in np.arange(6, length_m, 15) + rng.uniform(-3, 3)
        for panel in placed(pick(rng, kinds), x, side * (HALF_ROAD_M + 1), rng.uniform(-0.3, 0.3))
    ]
