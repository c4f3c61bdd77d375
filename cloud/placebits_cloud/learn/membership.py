"""Which photos each region holds."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from placebits_cloud.index.references import FEWEST_PLACES, References
from placebits_cloud.learn.regions import cell_numbers
from placebits_core.arrays import Bools, Floats, Ints, occurrences, turns
from placebits_core.atlas import CITY_WIDE, Atlas
from placebits_core.geography import points_of

MARGIN_M = 120.0  # four standard deviations of a fix good to 30 m
MAX_REGION_PHOTOS = 50_000  # a learner holds them in memory
# What the city-wide region keeps of more. Without a fix, 48 bits tell few more places apart.
SAMPLED_PLACES, SAMPLED_PHOTOS = 2500, 20_000
PHOTOS_A_BLOCK = 10_000


class Members(NamedTuple):
    rows: Ints
    in_margin: Bools


def region_members(atlas: Atlas, photos: References) -> dict[int, Members]:
    """A photo with no position is wherever its landmark is or, if that tells nothing, in all."""
    everyone = np.arange(len(photos))
    if atlas.regions == [CITY_WIDE]:
        return {CITY_WIDE: Members(everyone, np.zeros(len(photos), bool))}
    home, nearby = _whereabouts(atlas, photos)
    followers, anywhere = _unlocated(photos)
    their_landmarks = photos.landmarks[followers]
    first_sites = np.unique_all(atlas.site_regions).indices
    sites = points_of(atlas.lat[first_sites], atlas.lon[first_sites])
    city_wide = everyone if len(photos) <= MAX_REGION_PHOTOS else _most_photographed(photos)
    members = {CITY_WIDE: Members(city_wide, np.zeros(len(city_wide), bool))}
    for region, site in zip(atlas.regions, sites, strict=True):
        rows = nearby.indices[nearby.indptr[region] : nearby.indptr[region + 1]]
        following = followers[occurrences(np.unique(photos.landmarks[rows]), their_landmarks)[1]]
        rows = _with_rivals(np.sort(np.concatenate([rows, following, anywhere])), site, photos)
        members[region] = Members(rows, photos.located[rows] & (home[rows] != region))
    return members


def _whereabouts(atlas: Atlas, photos: References) -> tuple[Ints, sparse.csr_array]:
    """Each photo's own region, and regions by photos: those within the margin of each other."""
    home, located, pairs = np.full(len(photos), -1), np.flatnonzero(photos.located), []
    for rows in np.split(located, range(PHOTOS_A_BLOCK, len(located), PHOTOS_A_BLOCK)):
        regions = atlas.within(photos.points[rows], MARGIN_M)
        home[rows] = regions[:, 0]
        regions.sort(axis=1)
        photo, nth = np.nonzero(np.diff(regions, prepend=-1))
        pairs.append([regions[photo, nth], rows[photo]])
    region, row = np.hstack(pairs)
    shape = max(atlas.regions) + 1, len(photos)
    return home, sparse.csr_array((np.ones(len(row), bool), (region, row)), shape)


def _unlocated(photos: References) -> tuple[Ints, Ints]:
    """Those whose landmark has photos with a position, in order of landmark; and the rest."""
    rows = np.flatnonzero(~photos.located)
    rows = rows[np.argsort(photos.landmarks[rows], kind="stable")]
    landmarks = photos.landmarks[rows]
    follows = (landmarks >= 0) & np.isin(landmarks, photos.landmarks[photos.located])
    return rows[follows], rows[~follows]


def _with_rivals(rows: Ints, site: Floats, photos: References) -> Ints:
    """A region of very few places takes in the nearest others. Only by them can it learn what is
    particular to its own, and so tell when a photo shows none of them."""
    while photos.places_among(rows) < FEWEST_PLACES and photos.located.any():
        nearest = photos.nearest(site, len(rows) + 1)
        if not len(others := nearest[~np.isin(nearest, rows)]):
            break
        rows = np.union1d(rows, photos.peers(int(others[0])))
    return rows


def _most_photographed(photos: References) -> Ints:
    """A few photos of each of the commonest landmarks or, where there is no label, cells."""
    places = np.where(
        photos.landmarks >= 0, photos.landmarks, len(photos) + 1 + cell_numbers(photos)
    )
    commonest = np.argsort(-np.bincount(places), kind="stable")[:SAMPLED_PLACES]
    rows = np.flatnonzero(np.isin(places, commonest))
    return np.sort(rows[np.argsort(turns(places[rows]), kind="stable")[:SAMPLED_PHOTOS]])
