"""The city's regions as a phone holds them: a position belongs to its nearest site's region."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import permutations
from typing import Self

import numpy as np
from scipy.spatial import Delaunay, KDTree

from placebits_core.arrays import Bools, Floats, Ints
from placebits_core.downloads import parsing, require
from placebits_core.geography import Fix, LocalMap, displaced, points_of
from placebits_core.names import name_of
from placebits_proto import codebook_pb2 as pb

CITY_WIDE = 0  # the region that holds every photo, for a phone with no fix
NEARBY_SITES = 48
_COMPASS = np.linspace(0, 2 * np.pi, 8, endpoint=False)


@dataclass(frozen=True, eq=False)
class Atlas:
    lat: Floats
    lon: Floats
    site_regions: Ints

    @classmethod
    def from_message(cls, message: pb.Atlas) -> Self:
        lat, lon = (
            np.cumsum(list(steps)) / 1e6 for steps in (message.lat_steps, message.lon_steps)
        )
        require(len(lat) == len(lon) == len(message.regions) and (abs(lat) <= 90).all(), "sites")
        return cls(lat, lon, np.array(message.regions, np.int32))

    def to_message(self) -> pb.Atlas:
        lat, lon = (
            np.diff(np.rint(degrees * 1e6).astype(int), prepend=0).tolist()
            for degrees in (self.lat, self.lon)
        )
        return pb.Atlas(lat_steps=lat, lon_steps=lon, regions=self.site_regions.tolist())

    @cached_property
    def regions(self) -> list[int]:
        """Those that a position can fall in."""
        return sorted(set(self.site_regions.tolist())) or [CITY_WIDE]

    def region_at(self, fix: Fix | None) -> int:
        return CITY_WIDE if fix is None else int(self.locate(point_of(fix)))

    def locate(self, points: Floats) -> Ints:
        """The region of each earth-centred point."""
        if len(self.regions) == 1:
            return np.full(points.shape[:-1], self.regions[0])
        regions: Ints = self.site_regions[self._sites.query(points)[1]]
        return regions

    def around(self, points: Floats, radius_m: float) -> Ints:
        """For each point, along a new last axis, the regions at eight bearings from it."""
        east_m, north_m = radius_m * np.sin(_COMPASS), radius_m * np.cos(_COMPASS)
        return self.locate(displaced(points[..., None, :], east_m, north_m))

    def within(self, points: Floats, radius_m: float) -> Ints:
        """For each of a row of points, every region that comes this close to it, with repeats."""
        if len(self.regions) == 1:
            return self.locate(points)[:, None]
        distances, sites = self._sites.query(points, min(NEARBY_SITES, len(self.lat)))
        # A site's cell lies beyond the line half-way between it and the nearest site.
        apart = np.linalg.norm(self._sites.data[sites] - self._sites.data[sites[:, :1]], axis=2)
        close = distances**2 - distances[:, :1] ** 2 <= 2 * radius_m * apart
        regions: Ints = self.site_regions[np.where(close, sites, sites[:, :1])]
        return regions

    @cached_property
    def neighbours(self) -> dict[int, list[int]]:
        """For each region, those of its city that share a border with it."""
        from placebits_core.cities import city_numbers  # slow to import, and seldom needed

        if len(self.regions) == 1:
            return {self.regions[0]: []}
        cities = city_numbers(self.lat, self.lon)  # no one flat map holds those far apart
        touching: dict[int, set[int]] = {region: set() for region in self.regions}
        for city in range(cities.max() + 1):
            for triangle in self._triangles(cities == city).tolist():
                for one, other in permutations(set(triangle) - {CITY_WIDE}, 2):
                    touching[one].add(other)
        return {region: sorted(others) for region, others in touching.items()}

    def _triangles(self, chosen: Bools) -> Ints:
        """The regions at the corners of the chosen sites' Delaunay triangles, without repeats."""
        lat, lon = self.lat[chosen], self.lon[chosen]
        sites = np.column_stack(LocalMap.around(lat, lon).to_metres(lat, lon))
        # Three far corners make any sites, even one, into something that can be triangulated.
        corners = 4 * np.abs(sites).max(initial=1) * np.array([(-2, -1), (2, -1), (0, 2)])
        regions = np.append(self.site_regions[chosen], [CITY_WIDE] * 3)
        return np.unique(regions[Delaunay(np.vstack([sites, corners])).simplices], axis=0)

    @cached_property
    def _sites(self) -> KDTree:
        return KDTree(points_of(self.lat, self.lon))


def point_of(fix: Fix) -> Floats:
    return points_of(np.asarray(fix.lat, float), np.asarray(fix.lon, float))


@dataclass(frozen=True)
class Catalog:
    """What a phone needs before it can choose a codebook."""

    data: bytes
    name: bytes
    codecs: tuple[str, ...]  # the default first
    atlas: Atlas


@lru_cache(maxsize=8)  # a simulated fleet shares one copy
@parsing("catalog")
def parse_catalog(data: bytes) -> Catalog:
    message = pb.Catalog.FromString(data)
    return Catalog(data, name_of(data), tuple(message.codecs), Atlas.from_message(message.atlas))
