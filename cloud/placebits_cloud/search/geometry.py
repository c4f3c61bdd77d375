"""The geometric check: do the words that two photos share lie in the same arrangement?"""

import cv2
import numpy as np

from placebits_cloud.index.references import References
from placebits_core.arrays import Floats, Ints, occurrences
from placebits_core.vision.vocabulary import Words

CHECKED = 32  # references, those that share the most words
FREE_INLIERS = 2  # any two pairs fit a similarity exactly
TOLERANCE = 0.04  # of the photo's longer side; generous, since facades are not seen square on
MAX_TILT = 0.45  # radians: photos are upright


class LayoutCheck:
    def __init__(self, references: References) -> None:
        words = [references.words(row) for row in range(len(references))]
        ids = np.concatenate([photo.ids for photo in words])
        order = np.argsort(ids, kind="stable")
        self._ids, self._count = ids[order], len(references)
        self._places = np.concatenate([photo.places for photo in words])[order]
        self._rows = np.repeat(np.arange(len(words)), [len(photo.ids) for photo in words])[order]
        self.nbytes = self._ids.nbytes + self._places.nbytes + self._rows.nbytes

    def support(self, layout: Words) -> Ints:
        """For each reference, how many more words agree with the layout than chance explains."""
        features, entries = occurrences(layout.ids, self._ids)
        rows, support = self._rows[entries], np.zeros(self._count, np.int64)
        shared = np.bincount(rows, minlength=self._count)
        for row in np.argsort(-shared, kind="stable")[:CHECKED]:
            if shared[row] > FREE_INLIERS:
                pairs = layout.places[features[rows == row]], self._places[entries[rows == row]]
                support[row] = max(_inliers(*pairs) - FREE_INLIERS, 0)
        return support


def _inliers(here: Floats, there: Floats) -> int:
    transform, agree = cv2.estimateAffinePartial2D(
        here.astype(np.float32),
        there.astype(np.float32),
        ransacReprojThreshold=TOLERANCE,
        maxIters=200,
    )
    if transform is None or abs(np.arctan2(transform[1, 0], transform[0, 0])) > MAX_TILT:
        return 0
    # One feature matched to a row of identical windows counts once.
    return min(len(np.unique(side[agree.ravel() > 0], axis=0)) for side in (here, there))
