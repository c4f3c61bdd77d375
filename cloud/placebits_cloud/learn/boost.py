"""Ranking-sensitive vocabulary boosting (Ji et al. 2011, section 3.5).

Words are added one at a time, each the one that most lowers the ranking loss of the conjunctive
queries for the bits that it costs. The loss is smooth: a query's scores become shares by softmax,
and it pays minus the log of the share that its true neighbours hold, the top ones counting most.
A query that is already ranked well has little left to gain, which is boosting's re-weighting.
"""

import math
from collections.abc import Iterator
from heapq import heappop, heappush

import numpy as np
from scipy import sparse

from placebits_cloud.learn.conjunctive import ConjunctiveQueries, conjunctive_queries
from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.pattern_pool import pool_of
from placebits_cloud.learn.subsets import (
    affordable,
    entropy_bits,
    hit_rates,
    recurrence,
    subset_of,
)
from placebits_cloud.learn.weights import geo_idf
from placebits_core.arrays import Floats, Ints
from placebits_core.compiling.jit import jit

SHORTLIST = 24
TOP_VOTE = 4.0  # what sharing the rarest word adds to a score
RARITY_EXPONENT = 3  # a cosine of TF-IDF vectors has 2; held-out references do better with more
STEP = 0.2  # of a chosen word's vote, since a new photo has few of the hits that a reference has
# τ, the mean loss at which a simple region stops short of the budget, is this for each bit.
GOOD_ENOUGH_A_BIT = 0.88


def learn(lesson: Lesson) -> Learnt:
    queries = conjunctive_queries(lesson)
    chosen = _boosted(lesson, recurrence(lesson), hit_rates(lesson), queries)
    return subset_of(lesson, chosen, queries)


def with_patterns(lesson: Lesson) -> Learnt:
    """Boosting over words and patterns together (Ji et al. 2014, V-E)."""
    pool, queries = pool_of(lesson, in_3d=True), conjunctive_queries(lesson)
    return pool.codebook(_boosted(lesson, pool.recurrence, pool.rates, queries), lesson, queries)


def _boosted(
    lesson: Lesson, chances: sparse.csc_array, rates: Floats, queries: ConjunctiveQueries
) -> Ints:
    weights = np.maximum(geo_idf(chances.sign(), lesson.photos.xy), 0.1)
    votes = TOP_VOTE * (weights / weights.max(initial=0.1)) ** RARITY_EXPONENT
    ranking = Ranking(chances, queries, votes)
    chosen = choose_words(ranking, entropy_bits(rates), GOOD_ENOUGH_A_BIT**lesson.code_bits)
    return affordable(chosen, rates, lesson.code_bits)


class Ranking:
    """How the conjunctive queries rank the references, under the words chosen so far."""

    def __init__(self, hits: sparse.csc_array, queries: ConjunctiveQueries, votes: Floats) -> None:
        self._hits = hits.indptr.astype(np.int64), hits.indices.astype(np.int64), hits.data
        self._votes, self._relevance = votes, queries.relevance.astype(np.float64)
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
        return _gains(words, np.expm1(self._votes[words]), *self._hits, *state)

    def add(self, word: int) -> None:
        starts, photos, _ = self._hits
        having = photos[starts[word] : starts[word + 1]]
        queries = self._query_of[having][self._query_of[having] >= 0]
        block = queries[:, None], having
        raised = self._odds[block] * math.expm1(STEP * self._votes[word])
        self._odds[block] += raised
        self._totals[:, queries] += (raised * self._relevance[block]).sum(1), raised.sum(1)


def choose_words(
    ranking: Ranking, costs: Floats, good_enough: float = 0, shortlist: int = SHORTLIST
) -> Iterator[int]:
    """Words in the order that boosting picks them, for as long as any helps."""

    def tried(words: Ints) -> Iterator[tuple[float, int]]:
        return zip((-ranking.gains(words) / costs[words]).tolist(), words.tolist(), strict=True)

    # A word's gain changes little from round to round, so only the likeliest are tried afresh.
    heap = sorted(entry for entry in tried(np.arange(len(costs))) if entry[0] < 0)
    while heap and ranking.loss() > good_enough:
        likeliest = [heappop(heap)[1] for _ in range(min(shortlist, len(heap)))]
        (loss_change, best), *others = sorted(tried(np.array(likeliest)))
        if loss_change < 0:
            for entry in others:
                heappush(heap, entry)
            ranking.add(best)
            yield best


@jit()
def _gains(
    words: Ints,
    lifts: Floats,
    starts: Ints,
    photos: Ints,
    recurrences: Floats,
    query_of: Ints,
    odds: Floats,
    relevance: Floats,
    totals: Floats,
) -> Floats:
    # A word changes only the scores between photos that both have it.
    gains = np.zeros(len(words))
    for number, word in enumerate(words):
        for entry in range(starts[word], starts[word + 1]):
            query, true, every = query_of[photos[entry]], 0.0, 0.0
            if query >= 0:
                for other in photos[starts[word] : starts[word + 1]]:
                    true += odds[query, other] * relevance[query, other]
                    every += odds[query, other]
                true_rise = 1 + lifts[number] * true / totals[0, query]
                every_rise = 1 + lifts[number] * every / totals[1, query]
                gains[number] += recurrences[entry] * math.log(true_rise / every_rise)
    return gains
