"""Visual patterns, and finding them among a photo's neighbouring features (Ji et al. 2014, IV).

Under a fine vocabulary one point of a building gets several words, and any one photo misses most
points. So a pattern's part is any of a few words, and two of its parts make a hit.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple, Self

import numpy as np

from placebits_core.arrays import Ints, occurrences, spans
from placebits_core.vision.vocabulary import Words

Part = tuple[int, ...]  # words
Pattern = tuple[Part, ...]


class Found(NamedTuple):
    """A row for each pair of features that hits a pattern. A lone feature pairs with itself."""

    patterns: Ints
    first: Ints
    second: Ints


@dataclass(frozen=True, eq=False)
class Patterns:
    orders: Ints  # each pattern's number of parts
    part_sizes: Ints  # each part's number of words
    words: Ints
    reach: float  # how far apart neighbours may be, as a share of the photo's longer side

    @classmethod
    def of(cls, patterns: Sequence[Pattern], reach: float) -> Self:
        parts = list(chain.from_iterable(patterns))
        columns = map(len, patterns), map(len, parts), chain.from_iterable(parts)
        orders, part_sizes, words = (np.fromiter(column, np.int64) for column in columns)
        return cls(orders, part_sizes, words, reach)

    def __len__(self) -> int:
        return len(self.orders)

    @cached_property
    def pattern_of_word(self) -> Ints:
        """For each entry of `words`."""
        return np.repeat(np.repeat(np.arange(len(self)), self.orders), self.part_sizes)

    def find(self, photo: Words) -> Found:
        features, parts, patterns = self._parts_in(photo)
        lone = (self.orders[patterns] == 1) & (features < photo.sure)
        # Each feature is paired with those that are later parts of the same pattern.
        earlier, later = spans(
            np.searchsorted(parts, parts, "right"), np.searchsorted(patterns, patterns, "right")
        )
        first, second = features[earlier], features[later]
        places = photo.places.astype(np.float32) @ np.array([1, 1j], np.complex64)
        near = (first != second) & (np.abs(places[first] - places[second]) < self.reach)
        return Found(
            np.append(patterns[earlier[near]], patterns[lone]),
            np.append(first[near], features[lone]),
            np.append(second[near], features[lone]),
        )

    def _parts_in(self, photo: Words) -> tuple[Ints, Ints, Ints]:
        """Each feature that is a part, with that part and its pattern, in the order of parts."""
        by_word, ascending, part_of_word = self._inverted
        features, places = occurrences(photo.ids, ascending)
        order = np.argsort(by_word[places], kind="stable")
        entries = by_word[places[order]]
        return features[order], part_of_word[entries], self.pattern_of_word[entries]

    @cached_property
    def _inverted(self) -> tuple[Ints, Ints, Ints]:
        by_word = np.argsort(self.words, kind="stable")
        parts = np.repeat(np.arange(len(self.part_sizes)), self.part_sizes)
        return by_word, self.words[by_word], parts
