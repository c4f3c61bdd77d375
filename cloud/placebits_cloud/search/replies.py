"""Serialised replies. Building them as messages would cost many times what the search does.

Protobuf reads two messages end to end as one, so a reply is its outcome followed by its matches.
Each reference's match is serialised once, and only its last two fields are written for a query.
"""

import math
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from placebits_cloud.index.references import References
from placebits_core.arrays import Bytes, Floats, Ints
from placebits_core.compiling.compiled import compiled, int64
from placebits_core.compiling.prefetch import prefetch_address
from placebits_proto import services_pb2 as pb


def without_matches(outcome: pb.Outcome.ValueType, wanted_bytes: int = 0) -> bytes:
    return pb.SearchResponse(outcome=outcome, wanted_bytes=wanted_bytes).SerializeToString()


NO_MATCH, STALE = without_matches(pb.OUTCOME_UNKNOWN), without_matches(pb.OUTCOME_STALE)
OUTCOME_TAG, OUTCOME_AT = NO_MATCH[0], 1
SCORE_AT, PROBABILITY_AT = -9, -4  # from a match's end: two floats, each after a byte of tag


class Forms(NamedTuple):
    """Each reference's match, as a field of a reply, with its two numbers left to fill in."""

    data: Bytes
    starts: Ints
    room: int  # bytes that are enough for a reply, for each of its matches

    @classmethod
    def of(cls, references: References) -> Self:
        match, forms = pb.Match(score=1, probability=1), []
        for row in references.table.select("landmark", "photo", "lat", "lon").iter_rows():
            match.landmark, match.photo, match.lat, match.lon = row
            if math.isnan(row[2]):
                match.ClearField("lat")
                match.ClearField("lon")
            form = match.SerializeToString()
            forms.append(_field_head(len(form)) + form)
        sizes = np.array(list(map(len, forms)))
        starts, room = np.append(0, sizes.cumsum()), len(NO_MATCH) + int(sizes.max())
        return cls(np.frombuffer(b"".join(forms), np.uint8), starts, room)


class Thumbnails:
    def __init__(self, references: References) -> None:
        self._by_photo = dict(references.table.select("photo", "thumbnail").iter_rows())
        self.nbytes = sum(map(len, self._by_photo.values()))

    def added_to(self, reply: bytes) -> bytes:
        response = pb.SearchResponse.FromString(reply)
        for match in response.matches:
            match.thumbnail = self._by_photo[match.photo]
        return response.SerializeToString()


@lru_cache(maxsize=1024)
def _field_head(size: int) -> bytes:
    """The tag and length that go before a match of this size. `data` has the same number."""
    return pb.GetCatalogResponse(data=bytes(size)).SerializeToString()[:-size]


@compiled
def write_reply(
    outcome: int,
    rows: Ints,
    chances: Floats,
    scores: Floats,
    forms: Forms,
    reply: bytearray,
    end: int,
) -> int:
    """Write it from `end` on, and return its own end."""
    data, starts, _ = forms
    for row in rows:  # wait for memory once, and not once a match
        prefetch_address(int64(data.ctypes.data) + starts[row])
        prefetch_address(int64(data.ctypes.data) + starts[row + 1] - 1)
    reply[end], reply[end + OUTCOME_AT] = OUTCOME_TAG, outcome
    end += OUTCOME_AT + 1
    for rank in range(len(rows)):
        row = rows[rank]
        start, length = starts[row], starts[row + 1] - starts[row]
        for place in range(length):  # unsigned places need no test for being negative
            reply[np.uint64(end + place)] = data[np.uint64(start + place)]
        end += length
        score = np.float32(scores[row]).view(np.uint32)
        chance = np.float32(chances[rank]).view(np.uint32)
        for place in range(4):
            reply[end + SCORE_AT + place] = score >> 8 * place
            reply[end + PROBABILITY_AT + place] = chance >> 8 * place
    return end
