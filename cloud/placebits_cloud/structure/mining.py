"""Co-location patterns, by Apriori (Ji et al. 2014, III-B).

An instance of a pattern is a feature for each of its words, all in one photo and each within reach
of every other. Where the features stand, in the photo or in a point cloud, is the caller's affair.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from placebits_core.arrays import Floats, Ints, occurrences
from placebits_core.errors import PlacebitsError, unknown_name

DISTANCES = ("gravity", "euclidean")
HIGHEST_ORDER = 4


@dataclass(frozen=True)
class Mining:
    """What a user can choose."""

    max_order: int = HIGHEST_ORDER
    distance: str = "gravity"

    def __post_init__(self) -> None:
        if not 1 <= self.max_order <= HIGHEST_ORDER:
            raise PlacebitsError(f"--pattern-order must be from 1 to {HIGHEST_ORDER}.")
        if self.distance not in DISTANCES:
            raise unknown_name("pattern distance", self.distance, DISTANCES)


class Thresholds(NamedTuple):
    support: int = 2  # photos that have an instance (equation 5)
    confidence: float = 0.3  # the mean chance of a word, given the others (equations 6 and 7)
    participation: float = 0.1  # the least share of a word's features in instances (9 and 10)
    candidates: int = 2000  # of each order: those with most support


class Mined(NamedTuple):
    words: tuple[int, ...]  # rising
    support: int
    confidence: float
    participation: float


USUAL = Thresholds()


def reachable(places: Floats, radii: Floats, reach: float, nearest: int) -> Ints:
    """Sphere coding: the pairs of features nearer than reach × radius × radius (equation 11).

    That is the gravity distance, or with radii of 1 the Euclidean. Only each feature's `nearest`
    neighbours are tried, which bounds the work in a dense texture.
    """
    distances, others = KDTree(places).query(places, nearest + 1)  # the first is itself
    # Where there are too few neighbours, the tree names one past the last.
    rows, ranks = np.nonzero(distances < reach * radii[:, None] * np.append(radii, 0)[others])
    pairs: Ints = np.column_stack([rows, others[rows, ranks]])[rows != others[rows, ranks]]
    return pairs


def mine(
    words: Ints, photos: Ints, pairs: Ints, max_order: int, least: Thresholds = USUAL
) -> Iterator[Mined]:
    """The patterns of order 2 and up, from each feature's word and photo, and reachable pairs."""
    # Features are taken in the order of their words, so that each instance is found only once.
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    pairs = pairs[words[pairs[:, 0]] < words[pairs[:, 1]]]
    links = np.column_stack(np.divmod(_sorted_set(_numbered(pairs, len(words))), len(words)))
    instances, kinds = links, words[links[:, 0]].astype(np.int64)
    features_of_word, photos_of_word = np.bincount(words), _distinct(words, photos)
    supports = {(word,): int(photos_of_word[word]) for word in set(words.tolist())}
    for order in range(2, max_order + 1):
        # A kind numbers a pattern. It follows from the kind of all but the last word, and that one.
        keys = kinds * len(features_of_word) + words[instances[:, -1]]
        _, examples, kinds, _ = np.unique_all(keys)
        patterns, support = words[instances[examples]], _distinct(kinds, photos[instances[:, 0]])
        taking_part = np.column_stack([_distinct(kinds, column) for column in instances.T])
        participation = (taking_part / features_of_word[patterns]).min(axis=1)
        frequent = np.flatnonzero(
            (support >= least.support) & (participation >= least.participation)
        )
        kept = frequent[np.argsort(-support[frequent], kind="stable")[: least.candidates]]
        for kind in kept.tolist():
            pattern, count = tuple(patterns[kind].tolist()), int(support[kind])
            supports[pattern] = count
            lesser = [supports.get(subset, 0) for subset in combinations(pattern, order - 1)]
            if all(lesser):  # unless the bound on candidates has dropped one
                confidence = sum(count / photos for photos in lesser) / order
                if confidence >= least.confidence:
                    yield Mined(pattern, count, confidence, float(participation[kind]))
        alive = np.flatnonzero(np.isin(kinds, kept))
        links = links[alive] if order == 2 else links
        rows, instances = _grown(instances[alive], links, len(words))
        kinds = kinds[alive[rows]]


def _numbered(pairs: Ints, features: int) -> Ints:
    return pairs[:, 0] * features + pairs[:, 1]


def _sorted_set(numbers: Ints) -> Ints:
    ascending = np.sort(numbers)  # several times as quick as np.unique's hash table
    distinct: Ints = ascending[np.diff(ascending, prepend=-1) > 0]
    return distinct


def _distinct(groups: Ints, members: Ints) -> Ints:
    """How many different members each group has."""
    span = members.max(initial=0) + 1
    return np.bincount(_sorted_set(groups.astype(np.int64) * span + members) // span)


def _grown(instances: Ints, links: Ints, features: int) -> tuple[Ints, Ints]:
    """Instances with one more feature, which is linked to all of theirs, and the row of each."""
    rows, places = occurrences(instances[:, -1], links[:, 0])
    added = links[places, 1:]
    linked = np.isin(instances[rows, :-1] * features + added, _numbered(links, features)).all(
        axis=1
    )
    return rows[linked], np.hstack([instances[rows], added])[linked]
