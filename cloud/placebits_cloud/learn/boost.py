"""Ranking-sensitive vocabulary boosting (Ji et al. 2011, section 3.5).

Words are added one at a time, each the one that most lowers the ranking loss of the conjunctive
queries for the bits that it costs. The loss is smooth: a query's scores become shares by softmax,
and it pays minus the log of the share that its true neighbours hold, the top ones counting most.
A query that is already ranked well has little left to gain, which is boosting's re-weighting.
"""

import math
from collections.abc import Iterator

import numpy as np
from numba import njit
from scipy import sparse

from placebits_cloud.learn.conjunctive import ConjunctiveQueries, conjunctive_queries
from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.subsets import entropy_bits, hit_rates, subset_of, within_budget
from placebits_cloud.learn.weights import geo_idf
from placebits_core.arrays import Floats, Ints

CANDIDATES = 30_000
SHORTLIST = 24  # words whose gain is worked out afresh in a round; the rest keep their last
VOTE = 1.0  # what a shared word adds to a score
GOOD_ENOUGH = 0.05  # τ: the mean loss at which a simple region stops short of the budget


def learn(lesson: Lesson, ranked: bool = True) -> Learnt:
    queries, candidates = conjunctive_queries(lesson, ranked), _candidates(lesson)
    costs = entropy_bits(hit_rates(lesson)[candidates])
    chosen = choose_words(sparse.csc_array(lesson.hits[:, candidates]), queries, costs)
    words = within_budget(lesson, (int(candidates[column]) for column in chosen))
    return subset_of(lesson, words, queries)


def _candidates(lesson: Lesson) -> Ints:
    """The words that most photos share in the least space, as section 4.2 suggests."""
    photos = lesson.hits.sum(axis=0)
    merit = photos * np.maximum(geo_idf(lesson.hits, lesson.photos.xy), 0.1)
    return np.argsort(-merit, kind="stable")[: min(CANDIDATES, np.count_nonzero(photos))]


def choose_words(
    hits: sparse.csc_array, queries: ConjunctiveQueries, costs: Floats, shortlist: int = SHORTLIST
) -> Iterator[int]:
    """Columns of `hits` in the order that boosting picks them, for as long as any helps."""
    ranking = Ranking(hits, queries)
    merit = ranking.gains(np.arange(hits.shape[1])) / costs
    while len(merit) and ranking.loss() > GOOD_ENOUGH:
        fresh = np.argpartition(merit, max(len(merit) - shortlist, 0))[-shortlist:]
        fresh = fresh[merit[fresh] > -np.inf]
        merit[fresh] = ranking.gains(fresh) / costs[fresh]
        if merit.max() <= 0:
            return
        best = int(fresh[merit[fresh].argmax()])
        if merit[best] > 0:
            ranking.add(best)
            merit[best] = -np.inf
            yield best


class Ranking:
    """How the conjunctive queries rank the references, under the words chosen so far."""

    def __init__(self, hits: sparse.csc_array, queries: ConjunctiveQueries) -> None:
        self._starts, self._photos = hits.indptr.astype(np.int64), hits.indices.astype(np.int64)
        self._relevance = queries.relevance.astype(np.float64)
        self._query_of = np.full(hits.shape[0], -1)
        self._query_of[queries.rows] = numbers = np.arange(len(queries.rows))
        self._odds = np.ones_like(self._relevance)  # exp(score)
        # A query is no rival to its neighbours. It is ranked only where it has none.
        self._odds[numbers, queries.rows] = self._relevance[numbers, queries.rows] > 0
        self._totals = np.array([(self._odds * self._relevance).sum(1), self._odds.sum(1)])

    def loss(self) -> float:
        true, every = self._totals
        return float(np.log(every / true).mean())

    def gains(self, words: Ints) -> Floats:
        """How much each word would take off the summed loss."""
        state = self._query_of, self._odds, self._relevance, self._totals
        return _gains(words, self._starts, self._photos, *state)

    def add(self, word: int) -> None:
        photos = self._photos[self._starts[word] : self._starts[word + 1]]
        queries = self._query_of[photos][self._query_of[photos] >= 0]
        block = np.ix_(queries, photos)
        raised = self._odds[block] * math.expm1(VOTE)
        self._odds[block] += raised
        self._totals[:, queries] += (raised * self._relevance[block]).sum(1), raised.sum(1)


@njit(cache=True)
def _gains(
    words: Ints,
    starts: Ints,
    photos: Ints,
    query_of: Ints,
    odds: Floats,
    relevance: Floats,
    totals: Floats,
) -> Floats:
    # A word changes only the scores between photos that both have it.
    gains, lift = np.zeros(len(words)), math.expm1(VOTE)
    for number, word in enumerate(words):
        having = photos[starts[word] : starts[word + 1]]
        for photo in having:
            query, true, every = query_of[photo], 0.0, 0.0
            if query >= 0:
                for other in having:
                    true += odds[query, other] * relevance[query, other]
                    every += odds[query, other]
                gains[number] += math.log(
                    (1 + lift * true / totals[0, query]) / (1 + lift * every / totals[1, query])
                )
    return gains
