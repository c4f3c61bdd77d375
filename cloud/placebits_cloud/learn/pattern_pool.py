"""Every pattern that a region might send, mined or a single word, and which references hit it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from placebits_cloud.learn.conjunctive import ConjunctiveQueries
from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.subsets import (
    FEATURE_RECURRENCE,
    hit_rates,
    recurrence,
    votes_of,
    whole_rates,
)
from placebits_cloud.structure.candidates import candidates_of
from placebits_cloud.structure.targets import targets_of
from placebits_core.arrays import Floats, Ints
from placebits_core.codebooks.hits import CERTAIN
from placebits_core.codebooks.pattern_set import PatternSet
from placebits_core.coding.patterns import Pattern, Patterns

REACH = 0.06  # how near two parts must be in a photo, as a share of its longer side
OWN_SHARE = 0.3  # of a word's photos, in the place whose pattern it is; others come by chance
NEW_PHOTOS_SHARE = 0.15  # of the hit rate that a pattern has on the photos it was mined from


@dataclass(frozen=True, eq=False)
class Pool:
    mined: list[Pattern]
    words: Ints  # the patterns of order 1, which are numbered after the mined
    hits: sparse.csc_array  # photos by patterns
    recurrence: sparse.csc_array  # for each of those hits, the chance that another view has it
    rates: Floats  # each pattern's chance of being hit by a new photo
    places: sparse.csr_array  # photos by landmarks, or by targets where there are no labels

    @cached_property
    def patterns(self) -> list[Pattern]:
        return self.mined + [((word,),) for word in self.words.tolist()]

    def codebook(self, chosen: Ints, lesson: Lesson, queries: ConjunctiveQueries) -> Learnt:
        """The cloud adds up the hits' words into a histogram, and searches with that (equation 18).
        Both steps are linear, so they are multiplied out here."""
        patterns = Patterns.of([self.patterns[number] for number in chosen.tolist()], REACH)
        words = np.unique(patterns.words)
        votes = votes_of(lesson.hits[:, words], hit_rates(lesson)[words], queries)
        postings = expected_words(patterns, len(lesson.idf))[:, words] @ votes
        return Learnt(PatternSet(patterns, whole_rates(self.rates[chosen])), postings)


def expected_words(patterns: Patterns, vocabulary_size: int) -> sparse.csr_array:
    """Patterns by words. A hit is two features, or one, each of which may be any word of a part."""
    owners = patterns.pattern_of_word
    orders, sizes = patterns.orders[owners], np.repeat(patterns.part_sizes, patterns.part_sizes)
    entries = np.minimum(orders, 2) / (orders * sizes), (owners, patterns.words)
    return sparse.csr_array(entries, (len(patterns), vocabulary_size))


def pool_of(lesson: Lesson, in_3d: bool) -> Pool:
    photos = lesson.photos
    # Targets stand in for missing labels, so they are better small than mixed.
    targets = targets_of(photos, lesson.histograms, lesson.use_labels, likest=1)
    place_of = np.empty(len(photos), np.int64)
    for rows in targets:  # a much photographed landmark is several targets, and still one place
        landmark = photos.landmarks[rows[0]] if lesson.use_labels else -1
        place_of[rows] = landmark if landmark >= 0 else rows[0]
    everywhere, mined = lesson.hits.sum(axis=0), []
    for rows in targets:
        here = lesson.hits[place_of == place_of[rows[0]]].sum(axis=0)
        own = set(np.flatnonzero(here > OWN_SHARE * everywhere).tolist())
        for candidate in candidates_of(photos.take(rows), lesson.mining, in_3d):
            parts = [tuple(sorted(part & own)) for part in candidate.parts]
            mined.append(tuple(filter(None, parts)))
    mined = [pattern for pattern in dict.fromkeys(mined) if len(pattern) > 1]
    hits, words = _hits(lesson, Patterns.of(mined, REACH)), np.flatnonzero(everywhere)
    rates = np.clip(NEW_PHOTOS_SHARE * hits.sum(axis=0) / len(photos), 1 / CERTAIN, 0.5)
    return Pool(
        mined,
        words,
        sparse.hstack([hits, lesson.hits[:, words]], "csc"),
        sparse.hstack([FEATURE_RECURRENCE * hits, recurrence(lesson)[:, words]], "csc"),
        np.append(rates, hit_rates(lesson)[words]),
        _ones([place_of[row : row + 1] for row in range(len(photos))], len(photos)),
    )


def _hits(lesson: Lesson, patterns: Patterns) -> sparse.csr_array:
    views = map(lesson.photos.words, range(len(lesson.photos)))
    return _ones([np.unique(patterns.find(view).patterns) for view in views], len(patterns))


def _ones(rows: list[Ints], width: int) -> sparse.csr_array:
    """The matrix with a 1 in each of these columns of each row."""
    columns, starts = np.concatenate(rows), np.cumsum([0, *map(len, rows)])
    ones = np.ones(len(columns), np.float32)
    return sparse.csr_array((ones, columns, starts), (len(rows), width))
