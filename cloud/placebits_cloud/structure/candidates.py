"""A target's patterns: from its point clouds, and from the flat photos that are in none."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from placebits_cloud.index.references import References
from placebits_cloud.structure.clouds import Cloud, clouds_of
from placebits_cloud.structure.mining import Mined, Mining, mine, reachable
from placebits_core.arrays import Floats, Ints
from placebits_core.vision.vocabulary import Words

NEAREST = 8
# In a cloud, lengths are in radii of its middling feature. In a photo, they are shares of its side.
CLOUD_REACH = {"gravity": 30.0, "euclidean": 30.0}
PHOTO_REACH = 0.1
MOST_PATTERNS = 1000  # of a target


class Candidate(NamedTuple):
    mined: Mined
    parts: list[set[int]]  # for each of its words, those that may stand for it


def candidates_of(photos: References, mining: Mining, in_3d: bool) -> list[Candidate]:
    """The best supported first. No two share a pair of words, which would hit both at once."""
    rows = range(len(photos))
    sightings = {row: seen for row in rows if in_3d and len(seen := photos.sightings(row))}
    found = [each for cloud in clouds_of(sightings.values()) for each in in_cloud(cloud, mining)]
    if flat := [photos.words(row) for row in rows if row not in sightings]:
        found += in_photos(flat, mining)
    found.sort(key=lambda each: -each.mined.support * comb(len(each.parts), 2))
    taken: set[tuple[int, int]] = set()
    distinct = []
    for candidate in found:
        if taken.isdisjoint(pairs := set(combinations(candidate.mined.words, 2))):
            taken |= pairs
            distinct.append(candidate)
    return distinct[:MOST_PATTERNS]


def in_cloud(cloud: Cloud, mining: Mining) -> Iterator[Candidate]:
    points, spellings = cloud.seen_points, cloud.spellings()
    radii = cloud.radii[points] if mining.distance == "gravity" else np.ones(len(points))
    pairs = _pairs(cloud.seen_photos, cloud.xyz[points], radii, CLOUD_REACH[mining.distance])
    for mined in mine(cloud.words[points], cloud.seen_photos, pairs, mining.max_order):
        yield Candidate(mined, [spellings[word] for word in mined.words])


def in_photos(views: Sequence[Words], mining: Mining) -> Iterator[Candidate]:
    words = np.concatenate([view.ids for view in views])
    shared = np.bincount(words)[words] > 1  # a lone word would only crowd out real neighbours
    places = np.concatenate([view.places for view in views])[shared]
    photos = np.repeat(range(len(views)), [len(view.ids) for view in views])[shared]
    pairs = _pairs(photos, places, np.ones(len(places)), PHOTO_REACH)
    for mined in mine(words[shared], photos, pairs, mining.max_order):
        yield Candidate(mined, [{word} for word in mined.words])


def _pairs(photos: Ints, places: Floats, radii: Floats, reach: float) -> Ints:
    """The features that are within reach of each other, and in the same photo."""
    pairs = [np.empty((0, 2), np.int64)]
    for photo in np.unique(photos):
        rows = np.flatnonzero(photos == photo)
        pairs.append(rows[reachable(places[rows], radii[rows], reach, NEAREST)])
    return np.concatenate(pairs)
