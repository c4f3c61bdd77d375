"""Hit or no hit on each of a few chosen things, arithmetic coded (Ji et al. 2011, section 5.2).

Each is hit with its own known chance. Coding "the next hit is number j" gives the same bits as
coding every one in turn, in a few steps in place of hundreds. The most telling come first, so a
code that the budget cuts short loses only the least.
"""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from placebits_core.arrays import Ints
from placebits_core.codebooks.coder import FEATURELESS, Coder, OpenVocabulary, Terms
from placebits_core.coding.arithmetic import Decoder, Encoder
from placebits_core.downloads import require
from placebits_core.vision.description import Description
from placebits_core.vision.vocabulary import Vocabulary, Words

CERTAIN = 4096  # a hit rate of 100%; real ones lie strictly between 0 and this


def rates_from(field: Sequence[int], count: int) -> Ints:
    """A message's hit rates, for this many words or patterns."""
    rates = np.array(field, np.int64)
    require(len(rates) == count and ((rates > 0) & (rates < CERTAIN)).all(), "hit rates")
    return rates


class HitCoder(Coder):
    """Its terms are places in `hit_rates`."""

    hit_rates: Ints

    progressive = True

    @abstractmethod
    def hits(self, words: Words) -> Ints:
        """In rising order."""

    def encode(self, photo: Description, model: Vocabulary) -> bytes:
        words = photo.under(model)
        if not len(words.ids):
            return FEATURELESS
        encoder, first = Encoder(), 0
        for hit in [*self.hits(words).tolist(), len(self.hit_rates)]:
            encoder.write(hit, self._bounds, first)
            first = hit + 1
        return encoder.finish()

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        if code == FEATURELESS:
            return None
        decoder, hits, first, no_more = Decoder(code), [], 0, len(self.hit_rates)
        while (hit := decoder.read(self._bounds, first)) is not None and hit != no_more:
            hits.append(hit)
            first = hit + 1
        return Terms(np.array(hits, np.int64), np.ones(len(hits), np.float32))

    @cached_property
    def _bounds(self) -> list[int]:
        """Bound j is minus the chance of missing everything before j, in arbitrary units."""
        missing = [1 << 24]
        for rate in reversed(self.hit_rates.tolist()):
            missing.append(missing[-1] * CERTAIN // (CERTAIN - rate))
        return [-chance for chance in reversed(missing)] + [0]
