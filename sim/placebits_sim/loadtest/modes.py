"""How each mode puts queries into messages, and gets results out."""

from collections.abc import Callable
from typing import NamedTuple

from placebits_proto import services_pb2 as pb
from placebits_sim.loadtest.messages import Encoded, Mode


class Envelope(NamedTuple):
    methods: tuple[str, str]  # for a search and a download, as in Encoded
    streamed: bool
    wrap: Callable[[Encoded], Encoded]
    results: Callable[[bytes], list[bytes]]  # a serialised SearchResponse for each query


def _for_session(plain: Encoded) -> Encoded:
    query = pb.SessionRequest(query=pb.SearchRequest.FromString(plain.search))
    place = pb.SessionRequest(place=pb.GetCodebookRequest.FromString(plain.download))
    return Encoded(query.SerializeToString(), place.SerializeToString())


def _from_session(reply: bytes) -> list[bytes]:
    return [pb.SessionResponse.FromString(reply).result.SerializeToString()]


def _for_batch(plain: Encoded) -> Encoded:
    """A batch of one. Joined end to end, such messages are a longer batch."""
    batch = pb.BatchSearchRequest(queries=[pb.SearchRequest.FromString(plain.search)])
    return plain._replace(search=batch.SerializeToString())


def _from_batch(reply: bytes) -> list[bytes]:
    return [each.SerializeToString() for each in pb.BatchSearchResponse.FromString(reply).results]


MODES = {
    Mode.UNARY: Envelope(("Search", "GetCodebook"), False, lambda each: each, lambda one: [one]),
    Mode.STREAM: Envelope(("Session", "Session"), True, _for_session, _from_session),
    Mode.BATCH: Envelope(("BatchSearch", "GetCodebook"), False, _for_batch, _from_batch),
}
