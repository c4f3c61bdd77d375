"""Local features: where to look in a photo, and upright RootSIFT or CHoG of what is there."""

from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from placebits_core.arrays import Bytes, Floats
from placebits_core.chog import chog
from placebits_core.sampling import SAMPLERS
from placebits_proto import codebook_pb2 as pb

DESCRIPTORS = ("sift", "chog")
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
        return cls(
            message.max_features, message.contrast_threshold, message.descriptor, message.sampling
        )

    def to_message(self) -> pb.FeatureSettings:
        return pb.FeatureSettings(**asdict(self))


class Features(NamedTuple):
    """A row for each feature, strongest first."""

    keypoints: Floats  # x, y and diameter, as shares of the photo's longer side
    descriptors: Bytes


def extract_features(pixels: Bytes, settings: FeatureSettings) -> Features:
    grey = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), np.uint8)
    points = SAMPLERS[settings.sampling](grey, settings.max_features, settings.contrast_threshold)
    if not points:
        return Features(np.empty((0, 3), np.float32), np.empty((0, DESCRIPTOR_BYTES), np.uint8))
    keypoints = np.array([(*point.pt, point.size) for point in points], np.float32)
    gradients = chog(grey, keypoints) if settings.descriptor == "chog" else _sift(grey, points)
    return Features(keypoints / max(grey.shape), as_descriptors(gradients))


def _sift(grey: Bytes, points: list[cv2.KeyPoint]) -> Floats:
    return np.asarray(cv2.SIFT.create().compute(grey, points)[1], np.float32)


def as_descriptors(histograms: Floats) -> Bytes:
    """Square roots of shares, so that distance is Hellinger's (Arandjelović and Zisserman 2012)."""
    roots = np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1))
    stored = np.minimum(roots * DESCRIPTOR_LENGTH + 0.5, 255).astype(np.uint8)
    return np.pad(stored, [(0, 0), (0, DESCRIPTOR_BYTES - stored.shape[1])])
