"""Tree histogram coding (Chen et al. 2009): every word and its count, without loss.

The sorted words are sent as gaps, a repeated word being a gap of 0. The gaps are close to
geometric, for which a Rice code is within 1% of the entropy. It is laid out as the number of
words, all the low bits, then all the high parts in unary, so that NumPy reads it in one pass.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from placebits_core.arrays import Ints
from placebits_core.codebooks.coder import FEATURELESS, Coder, Terms
from placebits_core.description import Description
from placebits_core.errors import MalformedQueryError
from placebits_core.vocabulary import Vocabulary
from placebits_proto import codebook_pb2 as pb

COUNT_BYTES = 2


@dataclass(frozen=True)
class Histogram(Coder):
    vocabulary_size: int

    kind = "histogram"

    @classmethod
    def from_message(cls, message: pb.Histogram) -> Self:
        return cls(message.vocabulary_size)

    def to_message(self) -> pb.Histogram:
        return pb.Histogram(vocabulary_size=self.vocabulary_size)

    def encode(self, photo: Description, model: Vocabulary) -> bytes:
        return self.pack(photo.under(model).ids)

    def decode(self, code: bytes, vocabulary: Vocabulary) -> Terms | None:
        return terms_of_words(self.unpack(code))

    def pack(self, words: Ints) -> bytes:
        if not len(words):
            return FEATURELESS
        gaps, width = np.diff(np.sort(words), prepend=0), self._low_bits(len(words))
        low = gaps[:, None] >> np.arange(width) & 1
        stops = np.cumsum((gaps >> width) + 1) - 1
        bits = np.concatenate([low.ravel(), np.bincount(stops)])
        return len(words).to_bytes(COUNT_BYTES) + np.packbits(bits).tobytes()

    def unpack(self, code: bytes) -> Ints:
        """The words, sorted."""
        if code == FEATURELESS:
            return np.empty(0, np.int64)
        count = int.from_bytes(code[:COUNT_BYTES])
        width = self._low_bits(count)
        bits = np.unpackbits(np.frombuffer(code[COUNT_BYTES:], np.uint8))
        stops = np.flatnonzero(bits[count * width :])
        if not 0 < count == len(stops):
            raise MalformedQueryError("The payload's histogram is cut short or overlong.")
        low = bits[: count * width].reshape(count, width) @ (1 << np.arange(width))
        words: Ints = np.cumsum((np.diff(stops, prepend=-1) - 1 << width) + low)
        if words[-1] >= self.vocabulary_size:
            raise MalformedQueryError("The payload's histogram has a word beyond the vocabulary.")
        return words

    def _low_bits(self, count: int) -> int:
        mean_gap = self.vocabulary_size // max(count, 1)
        return max(mean_gap.bit_length() - 1, 0)


def terms_of_words(words: Ints) -> Terms | None:
    """A unit vector. Square roots keep a row of identical windows from outvoting all else."""
    if not len(words):
        return None
    ids, counts = np.unique(words, return_counts=True)
    return Terms(ids.astype(np.int64), np.sqrt(counts / len(words), dtype=np.float32))
