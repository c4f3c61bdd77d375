"""Project the histogram on a subspace, round it, and arithmetic code it (Ji et al. 2011, 3.4).

Search compares directions, so the step need not be sent: the phone takes the finest one at which
the code fits. Coordinates are coded as Laplacian, since most of a photo's are near zero.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import Self

import numpy as np

from placebits_core.arrays import Floats, unit
from placebits_core.codebooks.coder import FEATURELESS, Coder, OpenVocabulary, Terms
from placebits_core.codebooks.histogram import terms_of_words
from placebits_core.coding.arithmetic import Decoder, Encoder
from placebits_core.coding.linear_map import LinearMap
from placebits_core.vision.description import Description
from placebits_core.vision.vocabulary import Vocabulary
from placebits_proto import codebook_pb2 as pb

LARGEST = 31  # a rounded coordinate's size
PEAK_LEVELS = (31, 24, 18, 14, 11, 9, 7, 6, 5, 4, 3, 2, 1)  # tried in turn for the largest one
# For the bits that a coordinate can have, how much rarer each level is than the last, in 16ths.
DECAYS = ((1.4, 3), (2, 4), (2.6, 6), (3.4, 9), (4.4, 12), (np.inf, 14))


@dataclass(frozen=True, eq=False)
class Subspace(Coder):
    """Its terms are the subspace's axes."""

    map: LinearMap
    code_bytes: int

    kind = "subspace"

    @classmethod
    def from_message(cls, message: pb.Subspace) -> Self:
        return cls(LinearMap.from_message(message.map), message.code_bytes)

    def to_message(self) -> pb.Subspace:
        return pb.Subspace(map=self.map.to_message(), code_bytes=self.code_bytes)

    def encode(self, photo: Description, model: Vocabulary) -> bytes:
        terms = terms_of_words(photo.under(model).ids)
        if terms is None:
            return FEATURELESS
        point = self.map(np.bincount(terms.ids, terms.weights, self.map.columns))
        point /= max(np.abs(point).max(), 1e-12)
        for peak in PEAK_LEVELS:
            if len(code := self._pack(point * peak)) <= self.code_bytes:
                break
        return code

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        if code == FEATURELESS:
            return None
        decoder, point = Decoder(code), np.zeros(self.map.rows, np.float32)
        for axis in range(len(point)):
            if (symbol := decoder.read(self._bounds)) is None:
                break  # a fine position took the last byte
            point[axis] = symbol - LARGEST
        return Terms(np.arange(len(point)), unit(point))

    def _pack(self, point: Floats) -> bytes:
        encoder = Encoder()
        for level in np.rint(point).astype(int).tolist():
            encoder.write(level + LARGEST, self._bounds)
        return encoder.finish()

    @cached_property
    def _bounds(self) -> list[int]:
        bits = 8 * self.code_bytes / self.map.rows
        decay = next(decay for most_bits, decay in DECAYS if bits <= most_bits)
        # Whole numbers throughout, so that no two machines differ. The 1 gives peaks a floor.
        sizes = map(abs, range(-LARGEST, LARGEST + 1))
        return [0, *accumulate(1 + 512 * decay**size // 16**size for size in sizes)]
