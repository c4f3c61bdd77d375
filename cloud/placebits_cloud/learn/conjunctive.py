"""Conjunctive queries (Ji et al. 2011, section 3.3): references that stand in for users' photos,
each with the ranking that the full histogram gives it, which a short code should preserve."""

from typing import NamedTuple

import numpy as np

from placebits_cloud.learn.lesson import Lesson
from placebits_core.arrays import Floats, Ints

MAX_QUERIES = 1000
NEIGHBOURS = 8  # taken as true where no label says which are


class ConjunctiveQueries(NamedTuple):
    rows: Ints
    # Queries by references: 1 for the best true neighbour, less down the ranking, 0 for the rest.
    relevance: Floats


def conjunctive_queries(lesson: Lesson, ranked: bool = True) -> ConjunctiveQueries:
    photos = lesson.photos
    rows = np.sort(lesson.rng.permutation(len(photos))[:MAX_QUERIES])
    similarity = (lesson.histograms[rows] @ lesson.histograms.T).toarray()
    relevance = np.zeros_like(similarity)
    for query, row in enumerate(rows):
        known = photos.same_place(row, lesson.use_labels)
        labelled = lesson.use_labels and photos.landmarks[row] >= 0
        candidates = np.flatnonzero(known) if labelled or known.any() else np.arange(len(photos))
        candidates = candidates[candidates != row] if len(candidates) > 1 else candidates
        true = candidates[np.argsort(-similarity[query, candidates], kind="stable")]
        true = true if labelled else true[:NEIGHBOURS]
        relevance[query, true] = np.exp(-np.arange(len(true)) / len(true)) if ranked else 1
    return ConjunctiveQueries(rows, relevance)
