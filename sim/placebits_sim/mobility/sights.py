"""The places where query photos were taken, on the flat map that phones move on."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from placebits_core.arrays import Floats, Ints
from placebits_core.geography import LocalMap, distance_m
from placebits_core.inputs.listing import PhotoRecord
from placebits_sim.mobility.cities import CityMaps
from placebits_sim.mobility.draws import Places

NEAR_M = 5000  # what never comes this close to a query photo is in another city


class Sights:
    """Photos with no position are used only if none has one, and then all share one place."""

    def __init__(self, photos: Sequence[PhotoRecord]) -> None:
        lat, lon = np.array([(photo.lat, photo.lon) for photo in photos], float).T
        self.located = bool(np.isfinite(lat).any())
        if not self.located:
            lat = lon = np.zeros(len(photos))
        usable = np.flatnonzero(np.isfinite(lat))
        self.map = CityMaps(lat[usable], lon[usable])
        taken = places_on(self.map, lat[usable], lon[usable])
        self.places, place, self._counts = np.unique(taken, return_inverse=True, return_counts=True)
        self._photos = usable[np.argsort(place, kind="stable")]
        self._firsts = self._counts.cumsum() - self._counts
        self._tree = KDTree(_pairs(self.places))
        self._cities = self.map.city_at(self.places.real)  # in order, since the places are

    @cached_property
    def central(self) -> Places:
        """The places, from the middle outwards."""
        return self.places[np.argsort(abs(self.places - middle_of(self.places)), kind="stable")]

    def nearest(self, places: Places) -> tuple[Floats, Ints]:
        """How far the nearest sight is from each place, and which it is."""
        away_m, sight = self._tree.query(_pairs(places))
        return away_m, sight

    def least_distance_m(self, lat: Floats, lon: Floats) -> float:
        """From any of these positions to any sight, or 0 if sights have no positions."""
        sight = self.places[self.nearest(places_on(self.map, lat, lon))[1]]
        return float(distance_m(lat, lon, *self.degrees(sight)).min()) if self.located else 0

    def neighbours(self, count: int) -> Ints:
        """For each sight, the nearest others. Where its city has too few, it is its own."""
        ranks = list(range(2, min(count + 1, len(self.places)) + 1)) or [1]
        nearest: Ints = self._tree.query(_pairs(self.places), ranks)[1]
        own = np.arange(len(nearest))[:, None]
        return np.where(self._cities[nearest] == self._cities[own], nearest, own)

    def any_in_city(self, sight: Ints, chance: Floats) -> Ints:
        """One of the sights in the same city as each, chosen by a uniform draw."""
        city = self._cities[sight]
        first, end = self._cities.searchsorted([city, city + 1])
        sights: Ints = first + (chance * (end - first)).astype(int)
        return sights

    def photo_at(self, sight: Ints, chance: Floats) -> Ints:
        """One of the photos taken at each sight, chosen by a uniform draw."""
        photos: Ints = self._photos[
            self._firsts[sight] + (chance * self._counts[sight]).astype(int)
        ]
        return photos

    def degrees(self, places: Places) -> tuple[Floats, Floats]:
        return self.map.to_degrees(places.real, places.imag)


def places_on(flat_map: LocalMap | CityMaps, lat: Floats, lon: Floats) -> Places:
    east, north = flat_map.to_metres(lat, lon)
    return np.asarray(east + 1j * north, np.complex128)


def middle_of(places: Places) -> complex:
    """The one of these places that is nearest to their median."""
    median = complex(np.median(places.real), np.median(places.imag))
    return complex(places[abs(places - median).argmin()])


def _pairs(places: Places) -> Floats:
    return np.column_stack([places.real, places.imag])
