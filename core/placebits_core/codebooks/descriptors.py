"""Send the local features, and leave the words to the cloud: 128 bytes each, or 7 for CHoG."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from placebits_core.codebooks.coder import Coder, OpenVocabulary, Terms
from placebits_core.codebooks.histogram import terms_of_words
from placebits_core.errors import MalformedQueryError
from placebits_core.stages import Stage
from placebits_core.vision import chog
from placebits_core.vision.description import Description
from placebits_core.vision.features import (
    DESCRIPTOR_BYTES,
    DESCRIPTOR_LENGTH,
    FeatureSettings,
    as_descriptors,
)
from placebits_core.vision.vocabulary import Vocabulary
from placebits_proto import codebook_pb2 as pb


@dataclass(frozen=True)
class Descriptors(Coder):
    features: FeatureSettings
    count: int = Vocabulary.strongest_features

    kind = "descriptors"
    phone_stages = (Stage.EXTRACT, Stage.CODE)
    cloud_stages = (Stage.QUANTISE,)

    @classmethod
    def from_message(cls, message: pb.Descriptors) -> Self:
        return cls(FeatureSettings.from_message(message.features), message.count)

    def to_message(self) -> pb.Descriptors:
        return pb.Descriptors(features=self.features.to_message(), count=self.count)

    def encode(self, photo: Description, model: None) -> bytes:
        descriptors = photo.features(self.features).descriptors[: self.count]
        if self.features.descriptor != "chog":
            return descriptors.tobytes()
        shares = (descriptors[:, : chog.CELLS * chog.BINS] / DESCRIPTOR_LENGTH) ** 2
        return chog.pack_types(np.rint(shares * chog.CELLS * chog.VOTES).astype(int))

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        size = chog.FEATURE_BYTES if self.features.descriptor == "chog" else DESCRIPTOR_BYTES
        if len(code) % size or len(code) > size * self.count:
            raise MalformedQueryError(
                f"The payload must be up to {self.count} features of {size} bytes."
            )
        if self.features.descriptor == "chog":
            descriptors = as_descriptors(chog.unpack_types(code).astype(np.float32))
        else:
            descriptors = np.frombuffer(code, np.uint8).reshape(-1, size)
        return terms_of_words(vocabulary().quantise(descriptors)[0])
