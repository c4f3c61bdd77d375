"""Simpler ways to choose words, against which boosting is measured (Ji et al. 2011, 5.4).

Only the choice differs. Hit rates, coding and voting are boosting's, so each is at its best.
"""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from placebits_cloud.learn.conjunctive import ConjunctiveQueries, conjunctive_queries
from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.subsets import (
    entropy_bits,
    hit_rates,
    recurrence,
    subset_of,
    within_budget,
)
from placebits_cloud.learn.weights import geo_idf, inverse_document_frequency
from placebits_core.arrays import Floats

FREQUENT_SHARE = 0.5
WORDS_A_ROUND = 16


def by_idf(lesson: Lesson) -> Learnt:
    return _thresholded(lesson, inverse_document_frequency(lesson.counts))


def by_geo_idf(lesson: Lesson) -> Learnt:
    return _thresholded(lesson, geo_idf(lesson.hits, lesson.photos.xy))


def _thresholded(lesson: Lesson, weights: Floats) -> Learnt:
    """The heaviest of the frequent words. The heaviest of all are each in one photo, and never
    turn up again."""
    photos = lesson.hits.sum(axis=0)
    frequent = np.argsort(-photos, kind="stable")[: np.count_nonzero(photos)]
    frequent, rare = np.split(frequent, [int(FREQUENT_SHARE * len(frequent))])
    order = np.append(frequent[np.argsort(-weights[frequent], kind="stable")], rare)
    return subset_of(lesson, within_budget(lesson, order.tolist()), conjunctive_queries(lesson))


def boost_unranked(lesson: Lesson) -> Learnt:
    queries = conjunctive_queries(lesson)
    unranked = ConjunctiveQueries(queries.rows, np.sign(queries.relevance))
    return subset_of(lesson, within_budget(lesson, _most_shared(lesson, unranked)), queries)


def _most_shared(lesson: Lesson, queries: ConjunctiveQueries) -> Iterator[int]:
    """Boost each query's similarity to its true neighbours, wherever that leaves them ranked."""
    shared = sparse.csc_array(recurrence(lesson).multiply(queries.neighbours() @ lesson.hits))
    worth = inverse_document_frequency(lesson.counts) ** 2 / entropy_bits(hit_rates(lesson))
    similarity = np.zeros(len(lesson.photos))
    while True:
        merit = shared.T @ (1 / (1 + similarity)) * worth
        best = np.argpartition(-merit, min(WORDS_A_ROUND, len(merit) - 1))[:WORDS_A_ROUND]
        best = best[np.argsort(-merit[best], kind="stable")][: np.count_nonzero(merit[best])]
        if not len(best):
            return
        yield from best.tolist()
        similarity += shared[:, best].sum(axis=1)
        worth[best] = 0
