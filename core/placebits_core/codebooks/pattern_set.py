"""Which of some chosen patterns a photo has: the Compact Bag-of-Patterns (Ji et al. 2014, IV)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from placebits_core.arrays import Ints
from placebits_core.codebooks.hits import HitCoder, rates_from
from placebits_core.coding.patterns import Patterns
from placebits_core.downloads import require
from placebits_core.vision.vocabulary import Words
from placebits_proto import codebook_pb2 as pb


@dataclass(frozen=True, eq=False)
class PatternSet(HitCoder):
    patterns: Patterns
    hit_rates: Ints

    kind = "pattern_set"

    @classmethod
    def from_message(cls, message: pb.PatternSet) -> Self:
        fields = message.orders, message.part_sizes, message.words
        orders, part_sizes, words = (np.array(field, np.int64) for field in fields)
        require(orders.sum() == len(part_sizes) and part_sizes.sum() == len(words), "patterns")
        hit_rates = rates_from(message.hit_rates, len(orders))
        return cls(Patterns(orders, part_sizes, words, message.reach), hit_rates)

    def to_message(self) -> pb.PatternSet:
        return pb.PatternSet(
            orders=self.patterns.orders.tolist(),
            part_sizes=self.patterns.part_sizes.tolist(),
            words=self.patterns.words.tolist(),
            hit_rates=self.hit_rates.tolist(),
            reach=self.patterns.reach,
        )

    def hits(self, words: Words) -> Ints:
        return np.unique(self.patterns.find(words).patterns)
