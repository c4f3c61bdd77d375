"""One vector a photo from its local features: VLAD (Jégou et al. 2010)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from placebits_core.arrays import Bytes, Floats, Ints, unit
from placebits_core.downloads import require
from placebits_core.stages import Stage
from placebits_core.vision.description import Description, Model
from placebits_core.vision.features import DESCRIPTOR_BYTES, FeatureSettings
from placebits_proto import codebook_pb2 as pb


@dataclass(frozen=True, eq=False)
class Vlad(Model[Floats]):
    features: FeatureSettings
    mean: Floats
    axes: Floats
    centres: Floats

    stages = (Stage.EXTRACT, Stage.AGGREGATE)

    @classmethod
    def from_message(cls, message: pb.Vlad) -> Self:
        mean, axes, centres = (
            np.frombuffer(packed, "<f2").astype(np.float32)
            for packed in (message.mean, message.axes, message.centres)
        )
        require(len(mean) == DESCRIPTOR_BYTES and len(axes) and len(centres), "sizes")
        require(all(np.isfinite(part).all() for part in (mean, axes, centres)), "centres")
        axes = axes.reshape(DESCRIPTOR_BYTES, -1)
        features = FeatureSettings.from_message(message.features)
        return cls(features, mean, axes, centres.reshape(-1, axes.shape[1]))

    def to_bytes(self) -> bytes:
        mean, axes, centres = (
            a.astype("<f2").tobytes() for a in (self.mean, self.axes, self.centres)
        )
        vlad = pb.Vlad(features=self.features.to_message(), mean=mean, axes=axes, centres=centres)
        return pb.Model(vlad=vlad).SerializeToString()

    def describe(self, photo: Description) -> Floats:
        """A unit vector, or zero for a featureless photo."""
        return self.aggregate(photo.features(self.features).descriptors)

    def aggregate(self, descriptors: Bytes) -> Floats:
        points = unit((descriptors - self.mean) @ self.axes)
        nearest = nearest_centres(points, self.centres)
        sums = sum_by_centre(unit(points - self.centres[nearest]), nearest, len(self.centres))
        # The square root of each sum's length keeps repeated windows from outvoting all else.
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        return unit((sums / np.sqrt(np.maximum(lengths, 1e-12))).ravel())


def nearest_centres(points: Floats, centres: Floats) -> Ints:
    closeness = points @ centres.T
    closeness -= (centres * centres).sum(axis=1) / 2
    nearest: Ints = closeness.argmax(axis=1)
    return nearest


def sum_by_centre(rows: Floats, nearest: Ints, centres: int) -> Floats:
    ones, starts = np.ones(len(rows), np.float32), np.arange(len(rows) + 1)
    sums: Floats = sparse.csc_array((ones, nearest, starts), (centres, len(rows))) @ rows
    return sums
