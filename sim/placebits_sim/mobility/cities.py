"""Positions that lie in several cities, and one plane that holds a flat map of each."""

import numpy as np
from scipy.spatial import KDTree

from placebits_core.arrays import Bools, Floats, Ints
from placebits_core.cities import city_numbers
from placebits_core.geography import LocalMap, degrees_of, distance_m, points_of

SHEET_M = 20_000_000  # wider than the Earth, so that no city's map runs into the next


def in_city_of(plane: LocalMap, lat: Floats, lon: Floats) -> Bools:
    """Which positions are in one city with the one that is nearest to the map's centre."""
    centre = np.array(plane.lat), np.array(plane.lon)
    cities = city_numbers(lat, lon)
    local: Bools = cities == cities[distance_m(lat, lon, *centre).argmin()]
    return local


class CityMaps:
    """A `LocalMap` of each city, side by side on one plane.

    One map would squash cities that are far apart, and cannot hold both sides of the Earth.
    """

    def __init__(self, lat: Floats, lon: Floats) -> None:
        cities = city_numbers(lat, lon)
        self.maps = [
            LocalMap.around(lat[cities == city], lon[cities == city])
            for city in range(cities.max() + 1)
        ]
        self._tree, self._cities = KDTree(points_of(lat, lon)), cities

    def city_at(self, x: Floats) -> Ints:
        return np.nan_to_num(np.rint(x / SHEET_M)).clip(0, len(self.maps) - 1).astype(np.int64)

    def to_metres(self, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        """Each position goes on the map of the city that it is nearest to."""
        return self.on_maps_of(self.nearest_cities(lat, lon), lat, lon)

    def nearest_cities(self, lat: Floats, lon: Floats) -> Ints:
        if len(self.maps) == 1:
            return np.zeros(lat.shape, np.int64)
        cities: Ints = self._cities[self._tree.query(points_of(lat, lon))[1]]
        return cities

    def on_maps_of(self, cities: Ints, lat: Floats, lon: Floats) -> tuple[Floats, Floats]:
        x, y = np.empty((2, *lat.shape))
        for city in np.unique(cities):
            here = cities == city
            x[here], y[here] = self.maps[city].to_metres(lat[here], lon[here])
        return x + cities * SHEET_M, y

    def to_points(self, x: Floats, y: Floats) -> Floats:
        if len(self.maps) == 1:
            return self.maps[0].to_points(x, y)
        cities, points = self.city_at(x), np.empty((*x.shape, 3))
        for city in np.unique(cities):
            here = cities == city
            points[here] = self.maps[city].to_points(x[here] - city * SHEET_M, y[here])
        return points

    def to_degrees(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        return degrees_of(self.to_points(x, y))
