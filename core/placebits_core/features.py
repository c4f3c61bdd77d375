"""Local features: upright RootSIFT (Lowe 2004; Arandjelović and Zisserman 2012)."""

from dataclasses import asdict, dataclass
from typing import NamedTuple, Self

import cv2
import numpy as np

from placebits_core.arrays import Bytes, Floats
from placebits_proto import codebook_pb2 as pb

DESCRIPTOR_BYTES = 128
DESCRIPTOR_LENGTH = 512  # of a unit descriptor stored as bytes, as in OpenCV


@dataclass(frozen=True)
class FeatureSettings:
    max_features: int = 2000
    contrast_threshold: float = 0.01

    @classmethod
    def from_message(cls, message: pb.FeatureSettings) -> Self:
        return cls(message.max_features, message.contrast_threshold)

    def to_message(self) -> pb.FeatureSettings:
        return pb.FeatureSettings(**asdict(self))


class Features(NamedTuple):
    """A row for each feature, strongest first."""

    keypoints: Floats  # x, y and diameter, as shares of the photo's longer side
    descriptors: Bytes


def extract_features(pixels: Bytes, settings: FeatureSettings) -> Features:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    sift = cv2.SIFT.create(contrastThreshold=settings.contrast_threshold)
    # Phones know which way is up, so the detector's copies of a point at other angles are dropped.
    distinct = {(point.pt, point.size): point for point in sift.detect(grey)}.values()
    points = sorted(distinct, key=lambda point: -point.response)[: settings.max_features]
    if not points:
        return Features(np.empty((0, 3), np.float32), np.empty((0, DESCRIPTOR_BYTES), np.uint8))
    for point in points:
        point.angle = 0
    _, gradients = sift.compute(grey, points)
    keypoints = np.array([(*point.pt, point.size) for point in points], np.float32)
    return Features(keypoints / max(grey.shape), _root(np.asarray(gradients, np.float32)))


def _root(gradients: Floats) -> Bytes:
    roots = np.sqrt(gradients / np.maximum(gradients.sum(axis=1, keepdims=True), 1))
    stored: Bytes = np.minimum(roots * DESCRIPTOR_LENGTH + 0.5, 255).astype(np.uint8)
    return stored
