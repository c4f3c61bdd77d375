"""Hit or no hit on a few chosen words, arithmetic coded (Ji et al. 2011, section 5.2).

Each word is hit with its own known chance. Coding "the next hit is word j" gives the same bits as
coding every word in turn, in a few steps in place of hundreds. The most telling words come first,
so a code that the budget cuts short loses only the least.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from placebits_core.arithmetic import Decoder, Encoder
from placebits_core.arrays import Ints
from placebits_core.codebooks.coder import FEATURELESS, Coder, OpenVocabulary, Terms
from placebits_core.description import Description
from placebits_core.vocabulary import Vocabulary
from placebits_proto import codebook_pb2 as pb

CERTAIN = 4096  # a hit rate of 100%; real ones lie strictly between 0 and this


@dataclass(frozen=True, eq=False)
class WordSubset(Coder):
    """Its terms are places in `words`, not the words themselves."""

    words: Ints
    hit_rates: Ints

    kind = "word_subset"
    progressive = True

    @classmethod
    def from_message(cls, message: pb.WordSubset) -> Self:
        words, hit_rates = np.array(message.words, np.int32), np.array(message.hit_rates, np.int32)
        return cls(words, hit_rates)

    def to_message(self) -> pb.WordSubset:
        return pb.WordSubset(words=self.words.tolist(), hit_rates=self.hit_rates.tolist())

    def encode(self, photo: Description, model: Vocabulary) -> bytes:
        words = photo.under(model)
        seen = words.ids[: words.sure]
        if not len(seen):
            return FEATURELESS
        encoder, first = Encoder(), 0
        for hit in [*np.flatnonzero(np.isin(self.words, seen)).tolist(), len(self.words)]:
            encoder.write(hit, self._bounds, first)
            first = hit + 1
        return encoder.finish()

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        if code == FEATURELESS:
            return None
        decoder, hits, first, no_more = Decoder(code), [], 0, len(self.words)
        while (hit := decoder.read(self._bounds, first)) is not None and hit != no_more:
            hits.append(hit)
            first = hit + 1
        return Terms(np.array(hits, np.int64), np.ones(len(hits), np.float32))

    @cached_property
    def _bounds(self) -> list[int]:
        """Bound j is minus the chance of missing every word before j, in arbitrary units."""
        missing = [1 << 24]
        for rate in reversed(self.hit_rates.tolist()):
            missing.append(missing[-1] * CERTAIN // (CERTAIN - rate))
        return [-chance for chance in reversed(missing)] + [0]
