"""Project the picture's vector, and send a byte a pair of coordinates (Jégou et al. 2010)."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from placebits_core.arrays import Floats, unit
from placebits_core.codebooks.coder import FEATURELESS, Coder, OpenVocabulary, Terms
from placebits_core.coding.linear_map import LinearMap
from placebits_core.downloads import require
from placebits_core.errors import MalformedQueryError
from placebits_core.vision.description import Description, Model
from placebits_core.vision.vlad import nearest_centres
from placebits_proto import codebook_pb2 as pb


@dataclass(frozen=True, eq=False)
class ProductQuantiser(Coder):
    """Its terms are the projection's rows. References are not quantised."""

    map: LinearMap
    centroids: Floats

    kind = "product_quantiser"

    @classmethod
    def from_message(cls, message: pb.ProductQuantiser) -> Self:
        centroids = np.array(message.centroids, np.float32).reshape(-1, 2)
        projection = LinearMap.from_message(message.map)
        require(0 < len(centroids) <= 256 and np.isfinite(centroids).all(), "centroids")
        require(projection.rows % 2 == 0, "pairs")
        return cls(projection, centroids)

    def to_message(self) -> pb.ProductQuantiser:
        return pb.ProductQuantiser(
            map=self.map.to_message(), centroids=self.centroids.ravel().tolist()
        )

    def encode(self, photo: Description, model: Model[Floats]) -> bytes:
        vector = photo.under(model)
        if not vector.any():
            return FEATURELESS
        pairs = unit(self.map(vector)).reshape(-1, 2)
        return nearest_centres(pairs, self.centroids).astype(np.uint8).tobytes()

    def decode(self, code: bytes, vocabulary: OpenVocabulary) -> Terms | None:
        if code == FEATURELESS:
            return None
        if 2 * len(code) > self.map.rows or max(code) >= len(self.centroids):
            raise MalformedQueryError("The payload is too long, or names a missing centroid.")
        return Terms(np.arange(2 * len(code)), self.centroids[list(code)].ravel())
