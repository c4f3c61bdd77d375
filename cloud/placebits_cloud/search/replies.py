"""Serialised replies. Building them as messages would cost more than the search does.

Protobuf reads two messages end to end as one, so a reply is its outcome followed by its matches.
Each reference's match is serialised once, and only its last two fields are written for a query.
"""

import math
from struct import Struct

from placebits_cloud.index.references import References
from placebits_proto import services_pb2 as pb

Matches = list[list[float]]  # rows of reference, score and probability

_OUTCOMES: dict[int, bytes] = {
    outcome: pb.SearchResponse(outcome=outcome).SerializeToString()
    for outcome in pb.Outcome.values()
}
NO_MATCH, STALE = _OUTCOMES[pb.OUTCOME_UNKNOWN], _OUTCOMES[pb.OUTCOME_STALE]

_NUMBERS = Struct("<BfBf")
_FIXED32 = 5  # protobuf's wire type for a float
_SCORE = pb.Match.SCORE_FIELD_NUMBER << 3 | _FIXED32
_PROBABILITY = pb.Match.PROBABILITY_FIELD_NUMBER << 3 | _FIXED32


def asking_for(outcome: pb.Outcome.ValueType, wanted_bytes: int) -> bytes:
    return pb.SearchResponse(outcome=outcome, wanted_bytes=wanted_bytes).SerializeToString()


class Replies:
    def __init__(self, labels: References) -> None:
        self._labels = labels.table.select("landmark", "photo", "lat", "lon")
        self._heads: dict[float, bytes] = {}

    def plain(self, outcome: int, matches: Matches) -> bytes:
        reply, heads = _OUTCOMES[outcome], self._heads
        for row, score, probability in matches:
            reply += heads.get(row) or self._head(int(row))
            reply += _NUMBERS.pack(_SCORE, score, _PROBABILITY, probability)
        return reply

    def with_thumbnails(self, outcome: int, matches: Matches, references: References) -> bytes:
        reply = pb.SearchResponse.FromString(self.plain(outcome, matches))
        for match, (row, _, _) in zip(reply.matches, matches, strict=True):
            match.thumbnail = references.table["thumbnail"][int(row)]
        return reply.SerializeToString()

    def _head(self, row: int) -> bytes:
        landmark, photo, lat, lon = self._labels.row(row)
        match = pb.Match(landmark=landmark, photo=photo, score=1, probability=1)
        if not math.isnan(lat):
            match.lat, match.lon = lat, lon
        self._heads[row] = pb.SearchResponse(matches=[match]).SerializeToString()[: -_NUMBERS.size]
        return self._heads[row]
