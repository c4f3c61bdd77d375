"""Which of a few chosen words a photo's surest features have (Ji et al. 2011, section 5.2)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from placebits_core.arrays import Ints
from placebits_core.codebooks.hits import HitCoder, rates_from
from placebits_core.vision.vocabulary import Words
from placebits_proto import codebook_pb2 as pb


@dataclass(frozen=True, eq=False)
class WordSubset(HitCoder):
    words: Ints
    hit_rates: Ints

    kind = "word_subset"

    @classmethod
    def from_message(cls, message: pb.WordSubset) -> Self:
        words = np.array(message.words, np.int32)
        return cls(words, rates_from(message.hit_rates, len(words)))

    def to_message(self) -> pb.WordSubset:
        return pb.WordSubset(words=self.words.tolist(), hit_rates=self.hit_rates.tolist())

    def hits(self, words: Words) -> Ints:
        return np.flatnonzero(np.isin(self.words, words.ids[: words.sure], kind="table"))
