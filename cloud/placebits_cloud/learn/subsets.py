"""What the methods that end in a subset of words share: its cost, and how its words vote."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from placebits_cloud.learn.conjunctive import ConjunctiveQueries
from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.hits import CERTAIN
from placebits_core.codebooks.word_subset import WordSubset
from placebits_core.vision.vocabulary import SUREST_FEATURES

OWN_RATE_SHARE = 0.6  # the rest of a word's expected hit rate is that of any word
SURE_HITS_EXPONENT = 0.8  # a region's own words are over-represented among the surest features
OVERSUBSCRIPTION = 2.0  # a photo with few hits gets through more words than the mean one
FEATURE_RECURRENCE = 0.5
BORROWED = 0.7


def hit_rates(lesson: Lesson) -> Floats:
    """Each word's chance of being hit by a new photo of the region."""
    rates = lesson.hits.sum(axis=0) / len(lesson.photos)
    sure_share = SUREST_FEATURES / max(rates.sum(), SUREST_FEATURES)
    expected = OWN_RATE_SHARE * rates + (1 - OWN_RATE_SHARE) * rates.mean()
    clipped: Floats = np.clip(expected * sure_share**SURE_HITS_EXPONENT, 1 / CERTAIN, 0.5)
    return clipped


def recurrence(lesson: Lesson) -> sparse.csc_array:
    """Photos by words: the chance that another view has the word, higher for a repeated one."""
    chances = sparse.csc_array(lesson.counts, copy=True)
    chances.data = 1 - (1 - FEATURE_RECURRENCE) ** chances.data
    return chances


def entropy_bits(rates: Floats) -> Floats:
    bits: Floats = -rates * np.log2(rates) - (1 - rates) * np.log2(1 - rates)
    return bits


def within_budget(lesson: Lesson, words: Iterable[int]) -> Ints:
    return affordable(words, hit_rates(lesson), lesson.code_bits)


def affordable(words: Iterable[int], rates: Floats, code_bits: int) -> Ints:
    """As many of the words or patterns, best first, as a query has bits for."""
    costs, room = entropy_bits(rates), code_bits * OVERSUBSCRIPTION
    taken = []
    for word in words:
        taken.append(word)
        room -= costs[word]
        if room <= 0:
            break
    return np.array(taken, np.int64)


def subset_of(lesson: Lesson, words: Ints, queries: ConjunctiveQueries) -> Learnt:
    rates = hit_rates(lesson)[words]
    votes = votes_of(lesson.hits[:, words], rates, queries)
    return Learnt(WordSubset(words, whole_rates(rates)), votes)


def whole_rates(rates: Floats) -> Ints:
    return np.rint(rates * CERTAIN).astype(int)


def votes_of(hits: sparse.sparray, rates: Floats, queries: ConjunctiveQueries) -> sparse.sparray:
    """A hit votes for each reference by how much likelier that reference makes it.

    Any one view misses most of its landmark's words, so a reference borrows its neighbours'.
    """
    likely = (1 - BORROWED) * hits + BORROWED * queries.neighbours() @ hits
    return sparse.csr_array(likely.multiply(1 / rates)).log1p().T
