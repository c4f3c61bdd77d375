"""The regions at and around millions of fixes, as a phone would find them one at a time."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from placebits_core.arrays import Floats, Ints
from placebits_core.atlas import CITY_WIDE, Atlas
from placebits_sim.mobility.draws import Places
from placebits_sim.mobility.sights import Sights

TILES = 300  # along each side
MARGIN_M = 500
MIXED = -1


class RegionFinder:
    """Looking up a tile is ten times as quick as asking the atlas, and gives the same answer: the
    ground nearest to one site is convex, so it holds any tile whose corners it holds."""

    def __init__(self, atlas: Atlas, sights: Sights, hysteresis_m: float) -> None:
        self._atlas, self._map, self._hysteresis_m = atlas, sights.map, hysteresis_m
        self._edges = [
            np.linspace(axis.min() - MARGIN_M, axis.max() + MARGIN_M, TILES + 1)
            for axis in (sights.places.real, sights.places.imag)
        ]
        self._tiles = np.full((TILES + 2, TILES + 2), MIXED, np.int32)  # the rim is all outside
        if len(atlas.regions) == 1:
            self._tiles[:] = atlas.regions[0]
            return
        if len(sights.map.maps) > 1:  # a tile would span cities, whose maps do not join up
            return
        corners = self._map.to_points(*np.meshgrid(*self._edges, indexing="ij"))
        sites = replace(atlas, site_regions=np.arange(len(atlas.lat))).locate(corners)
        four = [sites[1:, 1:], sites[1:, :-1], sites[:-1, 1:], sites[:-1, :-1]]
        whole = np.all([one == other for one, other in pairwise(four)], axis=0)
        self._tiles[1:-1, 1:-1] = np.where(whole, atlas.site_regions[four[0]], MIXED)

    def surroundings(self, fixes: Places) -> Ints:
        """For each fix: its region, and then any that hysteresis would let a phone stay in."""
        known = ~np.isnan(fixes)
        found = self._locate(fixes[known])[:, None]
        if self._hysteresis_m:
            around = self._atlas.around(self._points(fixes[known]), self._hysteresis_m)
            found = np.hstack([found, np.sort(around, axis=1)])
        regions = np.full((*fixes.shape, found.shape[1]), CITY_WIDE, np.int32)
        regions[known] = found
        return regions

    def _locate(self, fixes: Places) -> Ints:
        column, row = (
            np.clip((axis - edges[0]) / (edges[1] - edges[0]) + 1, 0, TILES + 1).astype(int)
            for axis, edges in zip((fixes.real, fixes.imag), self._edges, strict=True)
        )
        regions: Ints = self._tiles[column, row]
        mixed = regions == MIXED
        regions[mixed] = self._atlas.locate(self._points(fixes[mixed]))
        return regions

    def _points(self, places: Places) -> Floats:
        return self._map.to_points(places.real, places.imag)
