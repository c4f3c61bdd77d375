"""What every kind of coder does: a picture to bytes on the phone, bytes to terms in the cloud."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Self

from placebits_core.arrays import Floats, Ints
from placebits_core.stages import Stage
from placebits_core.vision.description import Description
from placebits_core.vision.vocabulary import Vocabulary

FEATURELESS = b""  # the code of a picture with nothing in it, such as a lens cap's

# The cloud's vocabulary takes a tenth of a second to open, and most coders never look at it.
OpenVocabulary = Callable[[], Vocabulary]


class Terms(NamedTuple):
    """A decoded query: a sparse vector, to multiply with a region's postings."""

    ids: Ints  # int64
    weights: Floats  # float32


class Coder(ABC):
    kind: ClassVar[str]  # its field in the Codebook message
    phone_stages: ClassVar[tuple[Stage, ...]] = (Stage.CODE,)  # after those of the model
    cloud_stages: ClassVar[tuple[Stage, ...]] = ()  # before the search
    progressive: ClassVar[bool] = False  # whether the start of a code is itself a code

    @classmethod
    @abstractmethod
    def from_message(cls, message: Any) -> Self: ...

    @abstractmethod
    def to_message(self) -> Any: ...

    @abstractmethod
    def encode(self, photo: Description, model: Any) -> bytes:
        """The picture's whole code, using the model that the codebook names."""

    @abstractmethod
    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        """None for a featureless picture. Raises MalformedQueryError on what no phone sends."""
