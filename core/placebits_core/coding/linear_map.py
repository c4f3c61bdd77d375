"""A matrix of small whole numbers, mostly zero, in a form that is cheap to download."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from placebits_core.arrays import Floats, Ints
from placebits_core.coding.multisets import pack_multiset, unpack_multiset
from placebits_core.downloads import parsing, require
from placebits_proto import codebook_pb2 as pb

MAX_COLUMNS = 10**7  # a hundred times the largest vocabulary


@dataclass(frozen=True, eq=False)
class LinearMap:
    """It is unpacked on first use, which in the cloud is never."""

    columns: int
    pulses: bytes
    scales: Floats  # one for each row, like the offsets
    offsets: Floats

    @classmethod
    def of(cls, matrix: Ints, scales: Floats, origin: Floats | None = None) -> Self:
        """The map from x to scales × matrix @ (x − origin)."""
        places = np.flatnonzero(matrix)
        entries = matrix.ravel()[places]
        pulses = pack_multiset(np.repeat(2 * places + (entries < 0), abs(entries)), 2 * matrix.size)
        offsets = np.zeros(len(matrix)) if origin is None else scales * (matrix @ origin)
        return cls(matrix.shape[1], pulses, scales.astype(np.float32), offsets.astype(np.float32))

    @classmethod
    def from_message(cls, message: pb.LinearMap) -> Self:
        scales, offsets = both = np.array([message.scales, message.offsets], np.float32)
        require(0 < message.columns <= MAX_COLUMNS and len(scales), "a matrix")
        require(np.isfinite(both).all(), "scales")
        return cls(message.columns, message.pulses, scales, offsets)

    def to_message(self) -> pb.LinearMap:
        scales, offsets = self.scales.tolist(), self.offsets.tolist()
        return pb.LinearMap(
            columns=self.columns, pulses=self.pulses, scales=scales, offsets=offsets
        )

    @property
    def rows(self) -> int:
        return len(self.scales)

    def __call__(self, vectors: Floats | sparse.csr_array) -> Floats:
        """One vector's responses, or a row of them for each row of a matrix."""
        product = vectors @ self.matrix.T if vectors.ndim > 1 else self.matrix @ vectors
        responses: Floats = (
            product.toarray() if sparse.issparse(product) else product
        ) - self.offsets
        return responses

    @cached_property
    @parsing("codebook")
    def matrix(self) -> sparse.csr_array:
        places, negative = np.divmod(unpack_multiset(self.pulses, 2 * self.rows * self.columns), 2)
        rows, columns = (part.astype(np.int32) for part in np.divmod(places, self.columns))
        entries = np.where(negative, -self.scales[rows], self.scales[rows])
        return sparse.csr_array((entries, (rows, columns)), (self.rows, self.columns))
