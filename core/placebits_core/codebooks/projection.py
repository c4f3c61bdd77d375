"""Project the picture's vector on a few rows, and send the strongest responses.

A photo shows one place, so all but a few responses are noise, and bits spent on them are wasted.
The code is a list of entries, strongest first, each a row and a level. The first level is on a
logarithmic scale, and each later one is a share of the one before. Any start of the list is a code.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from placebits_core.arrays import Floats
from placebits_core.codebooks.coder import FEATURELESS, Coder, OpenVocabulary, Terms
from placebits_core.description import Description, Model
from placebits_core.errors import MalformedQueryError
from placebits_core.linear_map import LinearMap
from placebits_proto import codebook_pb2 as pb

WEAKEST, STRONGEST = 1.5, 18.0  # first responses, in standard deviations of a chance one
MAX_ENTRIES = 32


@dataclass(frozen=True, eq=False)
class Projection(Coder):
    """Its terms are its rows."""

    map: LinearMap
    entry_bits: int  # a row and its level; at least 8, and enough for two levels

    kind = "projection"
    progressive = True

    @classmethod
    def from_message(cls, message: pb.Projection) -> Self:
        return cls(LinearMap.from_message(message.map), message.entry_bits)

    def to_message(self) -> pb.Projection:
        return pb.Projection(map=self.map.to_message(), entry_bits=self.entry_bits)

    def encode(self, photo: Description, model: Model[Floats]) -> bytes:
        vector = photo.under(model)
        if not vector.any():
            return FEATURELESS
        responses = self.map(vector)
        code, (width, levels, first_levels) = 0, self._format
        rows = np.argsort(-responses, kind="stable")[:MAX_ENTRIES].tolist()
        choices = first_levels
        for row in rows:
            level = int(np.abs(np.subtract(choices, responses[row])).argmin())
            code = code << width | row * levels + level
            choices = [choices[level] * share / (levels - 1) for share in range(levels)]
        padding = -width * len(rows) % 8
        return (code << padding).to_bytes((width * len(rows) + padding) // 8)

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        if code == FEATURELESS:
            return None
        width, levels, first_levels = self._format
        packed, mask = int.from_bytes(code), (1 << width) - 1
        rows: list[int] = []
        responses: list[float] = []
        for shift in range(8 * len(code) - width, -1, -width):
            row, level = divmod(packed >> shift & mask, levels)
            responses.append(responses[-1] * level / (levels - 1) if rows else first_levels[level])
            rows.append(row)
        if rows and max(rows) >= self.map.rows:
            raise MalformedQueryError("The payload names a row that this codebook does not have.")
        return Terms(np.array(rows, np.int64), np.array(responses, np.float32))

    @cached_property
    def _format(self) -> tuple[int, int, list[float]]:
        """The bits of an entry, the levels that they leave room for, and the first entry's."""
        width = self.entry_bits
        levels = (1 << width) // self.map.rows
        return width, levels, np.geomspace(WEAKEST, STRONGEST, levels).tolist()
