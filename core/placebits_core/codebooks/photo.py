"""Send the picture itself, and leave the features to the cloud."""

from dataclasses import dataclass
from typing import Self

from placebits_core.codebooks.coder import Coder, OpenVocabulary, Terms
from placebits_core.codebooks.histogram import terms_of_words
from placebits_core.downloads import require
from placebits_core.errors import MalformedQueryError, UnreadablePhotoError
from placebits_core.stages import Stage
from placebits_core.vision.description import Description
from placebits_core.vision.photos import encode_jpeg
from placebits_proto import codebook_pb2 as pb


@dataclass(frozen=True)
class Photo(Coder):
    quality: int = 75

    kind = "photo"
    phone_stages = (Stage.COMPRESS,)
    cloud_stages = (Stage.EXTRACT, Stage.QUANTISE)

    @classmethod
    def from_message(cls, message: pb.Photo) -> Self:
        require(message.quality <= 100, "a quality")
        return cls(message.quality)

    def to_message(self) -> pb.Photo:
        return pb.Photo(quality=self.quality)

    def encode(self, photo: Description, model: None) -> bytes:
        return encode_jpeg(photo.pixels(), self.quality)

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        try:
            return terms_of_words(Description(code).under(vocabulary()).ids)
        except UnreadablePhotoError as cause:
            raise MalformedQueryError(f"The payload's photo cannot be read: {cause}") from None
