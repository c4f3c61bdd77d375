"""Local features: where to look in a photo, and upright RootSIFT or CHoG of what is there."""

from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import numpy as np

from placebits_core.arrays import Bytes, Floats
from placebits_core.downloads import require
from placebits_core.vision.chog import chog
from placebits_core.vision.sampling import SAMPLERS
from placebits_core.vision.scale_space import ScaleSpace
from placebits_core.vision.sift import sift
from placebits_proto import codebook_pb2 as pb

EDITION = 3  # of the code that finds features. Raise it when they change, to outdate cached ones.
DESCRIPTORS = ("sift", "chog")
MOST_FEATURES = 100_000  # several times what a photo has
DESCRIPTOR_BYTES = 128
DESCRIPTOR_LENGTH = 512  # of a unit descriptor stored as bytes, as in OpenCV


@dataclass(frozen=True)
class FeatureSettings:
    max_features: int = 2000
    contrast_threshold: float = 0.01
    descriptor: str = "sift"
    sampling: str = "detector"

    @classmethod
    def from_message(cls, message: pb.FeatureSettings) -> Self:
        require(message.descriptor in DESCRIPTORS and message.sampling in SAMPLERS, "features")
        require(0 < message.max_features <= MOST_FEATURES, "a number of features")
        require(0 <= message.contrast_threshold <= 1, "a contrast")
        return cls(
            message.max_features, message.contrast_threshold, message.descriptor, message.sampling
        )

    def to_message(self) -> pb.FeatureSettings:
        return pb.FeatureSettings(**asdict(self))


class Features(NamedTuple):
    """A row for each feature, strongest first."""

    keypoints: Floats  # x, y and diameter, as shares of the photo's longer side
    descriptors: Bytes


def extract_features(grey: Bytes, settings: FeatureSettings) -> Features:
    space = ScaleSpace(grey, doubled=settings.sampling == "detector")
    sample = SAMPLERS[settings.sampling]
    keypoints = sample(space, settings.max_features, settings.contrast_threshold)
    if not len(keypoints):
        return Features(keypoints, np.empty((0, DESCRIPTOR_BYTES), np.uint8))
    gradients = chog(grey, keypoints) if settings.descriptor == "chog" else sift(space, keypoints)
    return Features(keypoints / max(grey.shape), as_descriptors(gradients))


def as_descriptors(histograms: Floats) -> Bytes:
    """Square roots of shares, so that distance is Hellinger's (Arandjelović and Zisserman 2012)."""
    roots = np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1e-9))
    stored = np.minimum(roots * DESCRIPTOR_LENGTH + 0.5, 255).astype(np.uint8)
    return np.pad(stored, [(0, 0), (0, DESCRIPTOR_BYTES - stored.shape[1])])
