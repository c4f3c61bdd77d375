"""Project the picture's vector on a few rows, and send the strongest responses.

A photo shows one place, so all but a few responses are noise, and bits spent on them are wasted.
The code is a list of entries, strongest first, each a row and a level. The first level is on a
logarithmic scale, and each later one is a share of the one before. Any start of the list is a code.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.coder import FEATURELESS, Coder, OpenVocabulary, Terms
from placebits_core.coding.linear_map import LinearMap
from placebits_core.compiling.compiled import compiled
from placebits_core.downloads import require
from placebits_core.errors import MalformedQueryError
from placebits_core.vision.description import Description, Model
from placebits_proto import codebook_pb2 as pb

WEAKEST, STRONGEST = 1.5, 18.0  # first responses, in standard deviations of a chance one
MAX_ENTRIES, MAX_ENTRY_BITS, MAX_LEVELS = 32, 32, 256


class EntryFormat(NamedTuple):
    width: int  # in bits
    rows: int
    first_levels: Floats  # as many as the width leaves room for


@dataclass(frozen=True, eq=False)
class Projection(Coder):
    """Its terms are its rows."""

    map: LinearMap
    entry_bits: int  # a row and its level; at least 8, and enough for two levels

    kind = "projection"
    progressive = True

    @classmethod
    def from_message(cls, message: pb.Projection) -> Self:
        projection, width = LinearMap.from_message(message.map), message.entry_bits
        require(8 <= width <= MAX_ENTRY_BITS, "entries")
        require(2 <= (1 << width) // projection.rows <= MAX_LEVELS, "levels")
        return cls(projection, width)

    def to_message(self) -> pb.Projection:
        return pb.Projection(map=self.map.to_message(), entry_bits=self.entry_bits)

    def encode(self, photo: Description, model: Model[Floats]) -> bytes:
        vector = photo.under(model)
        if not vector.any():
            return FEATURELESS
        responses = self.map(vector)
        code, (width, _, first_levels) = 0, self.format
        rows = np.argsort(-responses, kind="stable")[:MAX_ENTRIES].tolist()
        choices, levels = first_levels.tolist(), len(first_levels)
        for row in rows:
            level = int(np.abs(np.subtract(choices, responses[row])).argmin())
            code = code << width | row * levels + level
            choices = [choices[level] * share / (levels - 1) for share in range(levels)]
        padding = -width * len(rows) % 8
        return (code << padding).to_bytes((width * len(rows) + padding) // 8)

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        if code == FEATURELESS:
            return None
        count = 8 * len(code) // self.entry_bits
        terms = Terms(np.empty(count, np.int64), np.empty(count, np.float32))
        if read_entries(code, 0, self.format, *terms) < 0:
            raise MalformedQueryError("The payload names a row that this codebook does not have.")
        return terms

    @cached_property
    def format(self) -> EntryFormat:
        levels = (1 << self.entry_bits) // self.map.rows
        return EntryFormat(self.entry_bits, self.map.rows, np.geomspace(WEAKEST, STRONGEST, levels))


@compiled
def read_entries(code: bytes, start: int, entry: EntryFormat, rows: Ints, responses: Floats) -> int:
    """Fill in the entries from byte `start` on, and count them: -1 if one names no row."""
    count = min(8 * (len(code) - start) // entry.width, len(rows))
    levels, unread, bits, response = len(entry.first_levels), 0, 0, 0.0
    for number in range(count):
        while bits < entry.width:
            unread, bits, start = unread << 8 | code[start], bits + 8, start + 1
        bits -= entry.width
        row, level = (unread >> bits) // levels, (unread >> bits) % levels
        unread &= (1 << bits) - 1
        response = response * level / (levels - 1) if number else entry.first_levels[level]
        rows[number], responses[number] = row, response
        if row >= entry.rows:
            return -1
    return count
