"""Project the picture's vector on a few rows, and send the strongest responses.

A photo shows one place, so all but a few responses are noise, and bits spent on them are wasted.
The code is a list of entries, strongest first, each a row and a level. The first level is on a
logarithmic scale, and each later one is a share of the one before. Any start of the list is a code.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.coder import FEATURELESS, Coder, Terms
from placebits_core.description import Description, Model
from placebits_core.errors import MalformedQueryError
from placebits_core.multisets import pack_multiset, unpack_multiset
from placebits_core.vocabulary import Vocabulary
from placebits_proto import codebook_pb2 as pb

WEAKEST, STRONGEST = 1.5, 18.0  # first responses, in standard deviations of a chance one
FEWEST_LEVELS = 5
MAX_ENTRIES = 32


@dataclass(frozen=True, eq=False)
class Projection(Coder):
    """Its terms are its rows. The matrix stays packed in the cloud, which never needs it."""

    columns: int
    pulses: bytes
    scales: Floats

    kind = "projection"
    progressive = True

    @classmethod
    def of(cls, matrix: Ints, scales: Floats) -> Self:
        places = np.flatnonzero(matrix)
        entries = matrix.ravel()[places]
        pulses = np.repeat(2 * places + (entries < 0), np.abs(entries))
        return cls(matrix.shape[1], pack_multiset(pulses, 2 * matrix.size), np.float32(scales))

    @classmethod
    def from_message(cls, message: pb.Projection) -> Self:
        return cls(message.columns, message.pulses, np.array(message.scales, np.float32))

    def to_message(self) -> pb.Projection:
        return pb.Projection(columns=self.columns, pulses=self.pulses, scales=self.scales.tolist())

    def encode(self, photo: Description, model: Model[Floats]) -> bytes:
        vector = photo.under(model)
        if not vector.any():
            return FEATURELESS
        responses = self.matrix @ vector
        code, (width, levels, first_levels) = 0, self._format
        rows = np.argsort(-responses, kind="stable")[:MAX_ENTRIES].tolist()
        choices = first_levels
        for row in rows:
            level = int(np.abs(np.subtract(choices, responses[row])).argmin())
            code = code << width | row * levels + level
            choices = [choices[level] * share / (levels - 1) for share in range(levels)]
        padding = -width * len(rows) % 8
        return (code << padding).to_bytes((width * len(rows) + padding) // 8)

    def decode(self, code: bytes, vocabulary: Vocabulary) -> Terms | None:
        if code == FEATURELESS:
            return None
        width, levels, first_levels = self._format
        packed, mask, rows, responses = int.from_bytes(code), (1 << width) - 1, [], []
        for shift in range(8 * len(code) - width, -1, -width):
            row, level = divmod(packed >> shift & mask, levels)
            responses.append(responses[-1] * level / (levels - 1) if rows else first_levels[level])
            rows.append(row)
        if rows and max(rows) >= len(self.scales):
            raise MalformedQueryError("The payload names a row that this codebook does not have.")
        return Terms(np.array(rows, np.int64), np.array(responses, np.float32))

    @cached_property
    def matrix(self) -> sparse.csr_array:
        shape = len(self.scales), self.columns
        places, negative = np.divmod(unpack_multiset(self.pulses, 2 * math.prod(shape)), 2)
        rows, columns = (part.astype(np.int32) for part in np.divmod(places, self.columns))
        entries = np.where(negative, -self.scales[rows], self.scales[rows])
        return sparse.csr_array((entries, (rows, columns)), shape)

    @cached_property
    def _format(self) -> tuple[int, int, list[float]]:
        """The bits of an entry, the levels that they leave room for, and the first entry's."""
        width = max((len(self.scales) * FEWEST_LEVELS - 1).bit_length(), 8)
        levels = (1 << width) // len(self.scales)
        return width, levels, np.geomspace(WEAKEST, STRONGEST, levels).tolist()
