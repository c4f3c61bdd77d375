"""Send nothing of the picture: the baselines that any codec has to beat."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from placebits_core.codebooks.coder import Coder, OpenVocabulary, Terms
from placebits_core.errors import MalformedQueryError
from placebits_core.vision.description import Description
from placebits_proto import codebook_pb2 as pb

NO_TERMS = Terms(np.empty(0, np.int64), np.empty(0, np.float32))


@dataclass(frozen=True)
class Blank(Coder):
    kind = "blank"
    phone_stages = ()

    @classmethod
    def from_message(cls, message: pb.Blank) -> Self:
        return cls()

    def to_message(self) -> pb.Blank:
        return pb.Blank()

    def encode(self, photo: Description, model: None) -> bytes:
        return b""

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms:
        if code:
            raise MalformedQueryError("This codebook takes no code of the picture.")
        return NO_TERMS
