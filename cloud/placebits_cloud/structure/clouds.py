"""Point clouds, put together from the sightings of whichever photos are at hand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from placebits_cloud.index.references import Sightings
from placebits_core.arrays import Floats, Ints


class Cloud(NamedTuple):
    name: int
    xyz: Floats  # a row for each point, like the next two
    radii: Floats
    words: Ints  # that most of its views have
    seen_points: Ints  # a row for each sighting, like the next two
    seen_photos: Ints
    seen_words: Ints

    def spellings(self) -> dict[int, set[int]]:
        """For each point's word, every word that a view of such a point has."""
        spellings = defaultdict(set)
        majority = self.words[self.seen_points].tolist()
        for word, seen in zip(majority, self.seen_words.tolist(), strict=True):
            spellings[word].add(seen)
        return spellings


def clouds_of(photos: Iterable[Sightings]) -> Iterator[Cloud]:
    by_cloud = defaultdict(list)
    for sightings in filter(len, photos):
        by_cloud[sightings["cloud"][0]].append(sightings)
    return map(_cloud, by_cloud.values())


def _cloud(photos: list[Sightings]) -> Cloud:
    """A point that only one of these photos shows rests on others, and is left out."""
    every = np.concatenate(photos)
    shared = np.bincount(every["point"])[every["point"]] > 1
    seen, seen_photos = every[shared], np.repeat(range(len(photos)), list(map(len, photos)))[shared]
    _, first, points, views = np.unique_all(seen["point"])
    votes, tally = np.unique_counts(points << 32 | seen["word"])
    voters, words = np.divmod(votes, 1 << 32)
    winners = np.lexsort((-tally, voters))[np.searchsorted(voters, range(len(first)))]
    radii = np.bincount(points, seen["radius"]) / views
    name = int(every["cloud"][0])
    return Cloud(name, seen["xyz"][first], radii, words[winners], points, seen_photos, seen["word"])
