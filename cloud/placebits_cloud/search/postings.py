"""The inverted file: for each term of a query, the references that it votes for, and how much."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from placebits_core.arrays import Floats, Ints, frozen
from placebits_core.compiling.compiled import compiled, int64
from placebits_core.compiling.prefetch import prefetch_address


def pack_postings(weights: sparse.sparray | Floats) -> Ints:
    """A terms-by-references matrix as one array that can be memory-mapped.

    Its rows are term, reference and the bits of a float32 weight, sorted by term.
    """
    entries = sparse.csr_array(weights, dtype=np.float32).sorted_indices().tocoo()
    return np.array([entries.row, entries.col, entries.data.view(np.int32)], "<i4")


class Postings(NamedTuple):
    starts: Ints  # of each term's entries, and then the end of the last
    rows: Ints  # unsigned, like the starts, which spares each use a test for a negative index
    votes: Floats

    @classmethod
    def of(cls, packed: Ints) -> Self:
        """A view of what `pack_postings` made."""
        terms, rows, votes = packed
        every_term = np.arange(terms[-1] + 2 if len(terms) else 1, dtype=terms.dtype)
        starts = terms.searchsorted(every_term).astype(np.uint32)
        return cls(frozen(starts), frozen(rows.view(np.uint32)), frozen(votes.view(np.float32)))


def visual_scores(postings: Postings, ids: Ints, weights: Floats, references: int) -> Floats:
    scores = np.empty(references, np.float32)
    count_votes(postings, ids, weights, scores)
    return scores


@compiled
def count_votes(postings: Postings, ids: Ints, weights: Floats, scores: Floats) -> None:
    starts, rows, votes = postings
    for term in ids:  # wait for memory once, and not once a term
        if term < len(starts):
            prefetch_address(int64(rows.ctypes.data) + rows.itemsize * starts[term])
            prefetch_address(int64(votes.ctypes.data) + votes.itemsize * starts[term])
    for row in range(len(scores)):
        scores[row] = 0
    for number in range(len(ids)):
        term, weight = ids[number], weights[number]
        if term + 1 < len(starts):
            for entry in range(starts[term], starts[term + 1]):
                scores[rows[entry]] += weight * votes[entry]
