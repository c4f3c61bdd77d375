"""The least that any search by local features must do, straight on OpenCV and Faiss."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import faiss
import numpy as np

from placebits_core.arrays import Floats
from placebits_core.vision.features import FeatureSettings

LONGEST_PX, WORDS, ITERATIONS = 640, 1024, 10


def sift(photo: Path) -> Floats:
    """Decode, shrink and describe, at our size and with our limits."""
    grey, ours = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE), FeatureSettings()
    if (scale := LONGEST_PX / max(grey.shape)) < 1:
        grey = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    detector = cv2.SIFT.create(ours.max_features, contrastThreshold=ours.contrast_threshold)
    return detector.detectAndCompute(grey, None)[1]


def sift_all(photos: Iterable[Path]) -> Floats:
    return np.concatenate([found for found in map(sift, photos) if found is not None])


def words(photos: Iterable[Path]) -> None:
    """Learn a vocabulary by k-means, and find each descriptor's word."""
    descriptors = sift_all(photos)
    vocabulary = faiss.Kmeans(descriptors.shape[1], WORDS, niter=ITERATIONS)
    vocabulary.train(descriptors)
    vocabulary.assign(descriptors)
