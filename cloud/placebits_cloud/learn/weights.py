"""How much a word says: TF-IDF (Ji et al. 2011, equation 6) and Geo-IDF (their section 4.2)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from placebits_core.arrays import Floats


def inverse_document_frequency(counts: sparse.csr_array) -> Floats:
    photos, words = counts.shape
    return idf_of(np.bincount(counts.indices, minlength=words), photos)


def idf_of(having: ArrayLike, photos: int) -> Floats:
    # Smoothed, so that a word in every photo of a tiny collection still counts for something.
    idf: Floats = np.log((photos + 1) / np.add(having, 0.5), dtype=np.float32)
    return idf


def tf_idf(counts: sparse.csr_array, idf: Floats) -> sparse.csr_array:
    """Unit rows, so that a product of two is their cosine."""
    return unit_rows(sparse.csr_array(counts.sqrt().multiply(idf)))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    lengths = np.sqrt(matrix.multiply(matrix).sum(axis=1))
    return sparse.csr_array(sparse.diags_array(1 / np.maximum(lengths, 1e-12)) @ matrix)


def geo_idf(hits: sparse.csr_array, xy: Floats, closest_m: float = 25.0) -> Floats:
    """The log of the distance summed over all pairs of photos, over that sum for a word's photos.

    Each sum is taken as the number of pairs times their root-mean-square distance, which a
    variance gives without visiting the pairs. `closest_m` is added to it, so that a word seen in
    one place has a finite value. With no positions this is twice the ordinary IDF.
    """
    located = np.isfinite(xy[:, 0])
    places = np.where(located[:, None], xy, 0)
    moments = np.column_stack([np.ones(len(xy)), located, places, (places**2).sum(axis=1)])

    def summed_distance(totals: Floats) -> Floats:
        photos, placed, x, y, squares = totals.T
        placed = np.maximum(placed, 1)
        variance = np.maximum(squares / placed - (x**2 + y**2) / placed**2, 0)
        summed: Floats = np.maximum(photos, 1) ** 2 * (np.sqrt(2 * variance) + closest_m)
        return summed

    return np.log(summed_distance(moments.sum(axis=0)) / summed_distance(hits.T @ moments))
