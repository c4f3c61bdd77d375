"""Reading a model of any kind from the bytes that a phone downloads."""

from typing import Any

from placebits_core.downloads import parsing
from placebits_core.errors import PlacebitsError
from placebits_core.names import name_of
from placebits_core.vision.description import Model
from placebits_core.vision.network import Network
from placebits_core.vision.vlad import Vlad
from placebits_core.vision.vocabulary import Vocabulary
from placebits_proto import codebook_pb2 as pb


@parsing("model")
def parse_model(data: bytes) -> Model[Any]:
    model = _from_message(pb.Model.FromString(data))
    vars(model)["name"] = name_of(data)  # it belongs to the bytes received, and saves writing them
    return model


def _from_message(message: pb.Model) -> Model[Any]:
    match message.WhichOneof("kind"):
        case "vocabulary":
            return Vocabulary.from_message(message.vocabulary)
        case "vlad":
            return Vlad.from_message(message.vlad)
        case "network":
            return Network(message.network)
    raise PlacebitsError("This model is of a kind that came after this release. Upgrade placebits.")
