"""Tree histogram coding (Chen et al. 2009): every word and its count, without loss."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.coder import FEATURELESS, Coder, OpenVocabulary, Terms
from placebits_core.coding.bit_fields import pack_fields, unpack_fields
from placebits_core.coding.multisets import pack_multiset, unpack_multiset
from placebits_core.compiling.compiled import compiled
from placebits_core.downloads import require
from placebits_core.errors import MalformedQueryError
from placebits_core.vision.description import Description
from placebits_core.vision.vocabulary import Vocabulary
from placebits_proto import codebook_pb2 as pb


@dataclass(frozen=True)
class Histogram(Coder):
    vocabulary_size: int
    uncompressed: bool = False  # the plain bag of words, which it is measured against

    kind = "histogram"

    @classmethod
    def from_message(cls, message: pb.Histogram) -> Self:
        require(message.vocabulary_size, "a vocabulary")
        return cls(message.vocabulary_size, message.uncompressed)

    def to_message(self) -> pb.Histogram:
        return pb.Histogram(vocabulary_size=self.vocabulary_size, uncompressed=self.uncompressed)

    def encode(self, photo: Description, model: Vocabulary) -> bytes:
        words = photo.under(model).ids
        pack = pack_fields if self.uncompressed else pack_multiset
        return pack(words, self.vocabulary_size) if len(words) else FEATURELESS

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        if code == FEATURELESS:
            return None
        unpack = unpack_fields if self.uncompressed else unpack_multiset
        try:
            return terms_of_words(unpack(code, self.vocabulary_size))
        except ValueError as cause:
            raise MalformedQueryError(f"The payload's histogram {cause}.") from None


def terms_of_words(words: Ints) -> Terms | None:
    """A unit vector. Square roots keep a row of identical windows from outvoting all else."""
    if not len(words):
        return None
    ids, weights = words.astype(np.int64), np.empty(len(words), np.float32)
    ids.sort()
    distinct = _merge_repeats(ids, weights)
    return Terms(ids[:distinct], weights[:distinct])


@compiled
def _merge_repeats(ids: Ints, weights: Floats) -> int:
    """np.unique in place, in a tenth of the time. Returns how many differ."""
    distinct, start = 0, 0
    for end in range(1, len(ids) + 1):
        if end == len(ids) or ids[end] != ids[start]:
            ids[distinct], weights[distinct] = ids[start], np.sqrt((end - start) / len(ids))
            distinct, start = distinct + 1, end
    return distinct
