"""What the methods that end in a subset of words share: its cost, and how its words vote."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from placebits_cloud.learn.conjunctive import ConjunctiveQueries
from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.word_subset import CERTAIN, WordSubset

OWN_RATE_SHARE = 0.6  # the rest of a word's expected hit rate is that of any word
OVERSUBSCRIPTION = 2.0  # a photo with few hits gets through more words than the mean one
SUREST_FEATURES = 160
SMOOTH = 0.7
GAIN = 1.0


def hit_rates(lesson: Lesson) -> Floats:
    """Each word's chance of turning up in a new photo of the region."""
    rates = lesson.hits.sum(axis=0) / len(lesson.photos)
    expected: Floats = OWN_RATE_SHARE * rates + (1 - OWN_RATE_SHARE) * rates.mean()
    counted = min(SUREST_FEATURES / max(rates.sum(), 1), 1)
    return np.clip(expected * counted**0.8, 1 / CERTAIN, 0.5)


def entropy_bits(rates: Floats) -> Floats:
    bits: Floats = -rates * np.log2(rates) - (1 - rates) * np.log2(1 - rates)
    return bits


def within_budget(lesson: Lesson, words: Iterable[int]) -> Ints:
    """As many of the words, best first, as a query has bits for."""
    costs, room = entropy_bits(hit_rates(lesson)), lesson.code_bits * OVERSUBSCRIPTION
    taken = []
    for word in words:
        taken.append(word)
        room -= costs[word]
        if room <= 0:
            break
    return np.array(taken, np.int64)


def subset_of(lesson: Lesson, words: Ints, queries: ConjunctiveQueries) -> Learnt:
    """A hit votes for each reference by how much likelier that reference makes it.

    Any one view misses most of its landmark's words, so a reference borrows its neighbours'.
    """
    rates, hits = hit_rates(lesson)[words], lesson.hits[:, words]
    neighbours = sparse.csr_array(queries.relevance / queries.relevance.sum(axis=1, keepdims=True))
    count = len(queries.rows)
    placing = sparse.csr_array(
        (np.ones(count), (queries.rows, np.arange(count))), (hits.shape[0], count)
    )
    likely = (1 - SMOOTH) * hits + SMOOTH * placing @ (neighbours @ hits)
    votes = sparse.csr_array(likely.multiply(GAIN / rates)).log1p()
    return Learnt(WordSubset(words, np.rint(rates * CERTAIN).astype(int), SUREST_FEATURES), votes.T)
