"""Conjunctive queries (Ji et al. 2011, section 3.3): references that stand in for users' photos,
each with the ranking that the full histogram gives it, which a short code should preserve."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from placebits_cloud.learn.lesson import Lesson
from placebits_core.arrays import Floats, Ints

MAX_QUERIES = 1000
NEIGHBOURS = 8  # taken as true where no label says which are


class ConjunctiveQueries(NamedTuple):
    rows: Ints
    # Queries by references: 1 for the best true neighbour, less down the ranking, 0 for the rest.
    relevance: Floats

    def neighbours(self) -> sparse.csr_array:
        """References by references: each row averages its true neighbours, or else is itself."""
        shares = sparse.coo_array(self.relevance / self.relevance.sum(axis=1, keepdims=True))
        count = self.relevance.shape[1]
        others = np.setdiff1d(np.arange(count), self.rows)
        rows, columns = np.append(self.rows[shares.row], others), np.append(shares.col, others)
        weights = np.append(shares.data, np.ones(len(others))).astype(np.float32)
        return sparse.csr_array((weights, (rows, columns)), (count, count))


def conjunctive_queries(lesson: Lesson) -> ConjunctiveQueries:
    """True neighbours show the same landmark, or were taken nearby, or failing both rank highest.

    A photo with no neighbour has only itself to find.
    """
    photos = lesson.photos
    rows = np.sort(np.random.default_rng(lesson.seed).permutation(len(photos))[:MAX_QUERIES])
    similarity = (lesson.histograms[rows] @ lesson.histograms.T).toarray()
    relevance = np.zeros_like(similarity)
    for query, row in enumerate(rows):
        known = photos.peers(int(row), lesson.use_labels)
        candidates = known if len(known) else np.arange(len(photos))
        candidates = candidates[candidates != row] if len(candidates) > 1 else candidates
        true = candidates[np.argsort(-similarity[query, candidates], kind="stable")]
        true = true if lesson.use_labels and photos.landmarks[row] >= 0 else true[:NEIGHBOURS]
        relevance[query, true] = np.exp(-np.arange(len(true)) / len(true))
    return ConjunctiveQueries(rows, relevance)
