"""The inverted file: for each term of a query, the references that it votes for, and how much."""

import numpy as np
from numba import njit
from scipy import sparse

from placebits_core.arrays import Floats, Ints


def pack_postings(weights: sparse.sparray | Floats) -> Ints:
    """A terms-by-references matrix as one array that can be memory-mapped.

    Its rows are term, reference and the bits of a float32 weight, sorted by term.
    """
    entries = sparse.csr_array(weights, dtype=np.float32).sorted_indices().tocoo()
    return np.array([entries.row, entries.col, entries.data.view(np.int32)], "<i4")


@njit(cache=True)
def visual_scores(postings: Ints, ids: Ints, weights: Floats, references: int) -> Floats:
    terms, rows, votes = postings[0], postings[1], postings[2].view(np.float32)
    scores = np.zeros(references, np.float32)
    for number in range(len(ids)):
        entry, end = 0, len(terms)
        while entry < end:  # np.searchsorted would add a second of compiling to a first run
            middle = (entry + end) // 2
            entry, end = (middle + 1, end) if terms[middle] < ids[number] else (entry, middle)
        while entry < len(terms) and terms[entry] == ids[number]:
            scores[rows[entry]] += weights[number] * votes[entry]
            entry += 1
    return scores
