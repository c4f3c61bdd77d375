"""The Compact Bag-of-Patterns: sparse selection from the mined patterns (Ji et al. 2014, III-C).

A Lasso finds the patterns whose words, added up over a reference's hits, best rebuild its
histogram. The places then take turns to put their most telling pattern in the code, so that those
with many easy photos do not spend the whole budget.
"""

import warnings

import numpy as np
from scipy import sparse
from scipy.special import xlogy

from placebits_cloud.learn.conjunctive import conjunctive_queries
from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.pattern_pool import REACH, Pool, expected_words, pool_of
from placebits_cloud.learn.subsets import affordable, entropy_bits
from placebits_cloud.learn.weights import unit_rows
from placebits_core.arrays import Floats, Ints, spans, turns
from placebits_core.coding.patterns import Patterns

ADMITTED = (0.1, 0.3, 0.9)  # each penalty that is tried lets this share of the pool into the fit
FOLDS = 3


def in_3d(lesson: Lesson) -> Learnt:
    return _learn(lesson, pool_of(lesson, in_3d=True))


def in_2d(lesson: Lesson) -> Learnt:
    return _learn(lesson, pool_of(lesson, in_3d=False))


def _learn(lesson: Lesson, pool: Pool) -> Learnt:
    by_place = sparse.csr_array(pool.recurrence.T @ pool.places)
    gains = information_gain(by_place, pool.places.sum(axis=0))
    supervised = lesson.use_labels and (lesson.photos.landmarks >= 0).any()
    # For each hit, since the fit itself already favours a pattern that has many.
    priors = (gains + 1e-6 if supervised else 1) / np.maximum(pool.hits.sum(axis=0), 1)
    selected = np.flatnonzero(sparse_weights(lesson, pool, priors))
    ranked = selected[np.argsort(-(gains / entropy_bits(pool.rates))[selected], kind="stable")]
    in_turn = ranked[np.argsort(turns(by_place[ranked].argmax(axis=1)), kind="stable")]
    chosen = affordable(in_turn.tolist(), pool.rates, lesson.code_bits)
    return pool.codebook(chosen, lesson, conjunctive_queries(lesson))


def information_gain(hits: sparse.csr_array, photos: Floats) -> Floats:
    """What hit or no hit says of the place, in nats, from patterns by places (equation 16)."""

    def mixing(some: Floats, of: Floats) -> Floats:
        nats: Floats = xlogy(of, of) - xlogy(some, some) - xlogy(of - some, of - some)
        return nats

    within, total = hits.astype(float), photos.sum(dtype=float)
    overall = mixing(within.sum(axis=1), total)
    within.data = mixing(within.data, photos[within.indices].astype(float))
    gains: Floats = np.maximum(overall - within.sum(axis=1), 0) / total
    return gains


def sparse_weights(lesson: Lesson, pool: Pool, priors: Floats) -> Floats:
    """Equation 14, with the penalty that best rebuilds the histograms of held-out photos."""
    from sklearn.exceptions import ConvergenceWarning  # slow to import
    from sklearn.linear_model import LassoCV

    if np.count_nonzero(pool.hits.sum(axis=1)) < FOLDS:
        return priors  # too few to validate on, or to need choosing from
    design, photos, histograms = _regression(lesson, pool, priors)
    # A pattern enters the fit where the penalty falls clearly below its correlation.
    entries = design.T @ histograms / len(histograms)
    alphas = 0.9 * np.quantile(entries, 1 - np.array(ADMITTED))
    folds = np.unique_inverse(photos).inverse_indices % FOLDS
    splits = [(folds != fold, folds == fold) for fold in range(FOLDS)]
    lasso = LassoCV(
        alphas=alphas, cv=splits, positive=True, fit_intercept=False, tol=1e-3, max_iter=50
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        weights: Floats = lasso.fit(design, histograms).coef_  # only their being zero matters
    return weights


def _regression(
    lesson: Lesson, pool: Pool, priors: Floats
) -> tuple[sparse.csc_array, Ints, Floats]:
    """A row for each word that a photo's hits put in its histogram: what each pattern adds to it,
    the photo, and the histogram's true value."""
    patterns, vocabulary_size = Patterns.of(pool.patterns, REACH), len(lesson.idf)
    words = unit_rows(expected_words(patterns, vocabulary_size))
    hits = pool.hits.tocoo()
    hit, entry = spans(words.indptr[hits.col], words.indptr[hits.col + 1])
    cells, rows = np.unique_inverse(
        hits.row[hit] * np.int64(vocabulary_size) + words.indices[entry]
    )
    columns = hits.col[hit]
    where = rows.astype(np.int32), columns.astype(np.int32)  # scikit-learn takes no wider
    design = sparse.csc_array(
        (words.data[entry] * priors[columns], where), (len(cells), len(patterns))
    )
    photos, ids = np.divmod(cells, vocabulary_size)
    return design, photos, lesson.histograms[photos, ids].astype(float)
