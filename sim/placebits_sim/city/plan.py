"""The street plan. Districts lie around a ring, and each is one high street with landmarks.

In a district, x runs along the middle of the street from 0 to its length, and y across it.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from placebits_core.arrays import Floats
from placebits_core.geography import LocalMap
from placebits_sim.city.facades import BAY_M
from placebits_sim.city.names import landmark_names

CITY_MAP = LocalMap(45.0, 10.0)
HALF_STREET_M = 13.5  # from the middle of the road to the house fronts
HALF_ROAD_M = 6.0
SIDE_STREET_M = 12.0  # the width of the streets that cross at both ends
SPACING_BAYS = 10, 14  # the least and the most from one landmark to the next
MARGIN_BAYS = 12  # of houses before the first landmark and after the last
DISTRICT_GAP_M = 650.0


@dataclass(frozen=True)
class Lot:
    """Where a landmark stands."""

    name: str
    first_bay: int
    bays: int
    side: int  # the sign of its y

    @property
    def x(self) -> float:
        return (self.first_bay + self.bays / 2) * BAY_M


@dataclass(frozen=True)
class District:
    lots: list[Lot]
    bays: int
    centre: complex  # metres east and north on the city's map
    direction: complex  # of length 1

    @property
    def length_m(self) -> float:
        return self.bays * BAY_M

    def on_map(self, x: float, y: float) -> complex:
        return self.centre + complex(x - self.length_m / 2, y) * self.direction


def lat_lon_of(places: list[complex]) -> tuple[Floats, Floats]:
    """The latitudes and longitudes of places on the city's map."""
    return CITY_MAP.to_degrees(np.real(places), np.imag(places))


def plan_districts(rng: Generator, landmarks: int, per_district: int) -> list[District]:
    """Districts in anticlockwise order, with the inside of the ring on their positive side."""
    names = landmark_names(rng, landmarks)
    count = math.ceil(landmarks / per_district)
    streets = [_lots(rng, names[index::count]) for index in range(count)]
    lengths = [lots[-1].first_bay + lots[-1].bays + MARGIN_BAYS for lots in streets]
    radius_m = count * (max(lengths) * BAY_M + DISTRICT_GAP_M) / (2 * math.pi)
    turns = rng.random() + (np.arange(count) + rng.uniform(-0.08, 0.08, count)) / count
    outwards = np.exp(2j * np.pi * turns).tolist()
    return [
        District(lots, bays, radius_m * outward, 1j * outward)
        for lots, bays, outward in zip(streets, lengths, outwards, strict=True)
    ]


def _lots(rng: Generator, names: list[str]) -> list[Lot]:
    lots, first_bay = [], MARGIN_BAYS
    for name in names:
        lots.append(Lot(name, first_bay, int(rng.choice([5, 7])), int(rng.choice([-1, 1]))))
        first_bay += int(rng.integers(*SPACING_BAYS, endpoint=True))
    return lots
