"""Probabilistic PCA by EM (Tipping and Bishop 1999), and its ranking-sensitive form, rsPCA
(Ji et al. 2011, section 3.4).

rsPCA changes the E step. The further a conjunctive query's true neighbours have dropped in the
subspace, the more its latent vector is pulled toward theirs, and the M step then turns the
subspace toward what such neighbours share.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import sparse

from placebits_cloud.learn.conjunctive import ConjunctiveQueries, conjunctive_queries
from placebits_cloud.learn.lesson import Learnt, Lesson
from placebits_cloud.learn.rounding import downloadable
from placebits_cloud.learn.weights import unit_rows
from placebits_core.arrays import Floats, unit
from placebits_core.codebooks.subspace import Subspace

BITS_AN_AXIS = 2.0
MOST_AXES = 96
ROUNDS = 15
MATRIX_BYTES = 96_000
LEAST_PULL = 0.8
VARIMAX_ROUNDS = 30

Correction = Callable[[Floats], Floats]


def plain(lesson: Lesson) -> Learnt:
    return _learn(lesson, lambda latent: latent)


def ranking_sensitive(lesson: Lesson) -> Learnt:
    queries = conjunctive_queries(lesson)
    return _learn(lesson, partial(_pulled, queries, queries.neighbours()))


def _learn(lesson: Lesson, correct: Correction) -> Learnt:
    seen = np.flatnonzero(lesson.hits.sum(axis=0))  # the region's own words
    histograms = lesson.histograms[:, seen]
    count = axis_count(lesson, len(seen))
    rows = np.zeros((max(count, 1), len(lesson.idf)), np.float32)
    if count:
        axes = _sparsest_basis(fit_subspace(histograms, count, lesson.seed, correct))
        rows[:, seen] = axes.T * lesson.idf[seen]  # the query's half of the IDF is folded in
    return subspace_of(lesson, rows, correct)


def axis_count(lesson: Lesson, words: int) -> int:
    return int(min(lesson.code_bits / BITS_AN_AXIS, MOST_AXES, len(lesson.photos), words))


def subspace_of(lesson: Lesson, rows: Floats, correct: Correction) -> Learnt:
    """The codebook that projects a histogram on these rows, and the references' projections."""
    plain_histograms = unit_rows(lesson.counts.sqrt())
    mean = plain_histograms.sum(axis=0) / (len(lesson.photos) + 1)
    projection = downloadable(rows, MATRIX_BYTES, origin=mean)
    latent = correct(unit(projection(plain_histograms)))
    return Learnt(Subspace(projection, max(lesson.code_bits // 8, 1)), unit(latent).T)


def fit_subspace(
    data: sparse.csr_array, count: int, seed: int, correct: Correction, rounds: int = ROUNDS
) -> Floats:
    """Columns by `count`. The data is centred inside each product, so that it stays sparse."""
    samples, columns = data.shape
    mean = data.sum(axis=0) / samples
    energy = float(data.multiply(data).sum() - samples * mean @ mean)
    noise = least_noise = max(energy, 1e-3) / (samples * columns) * 1e-3
    loadings = np.random.default_rng(seed).standard_normal((columns, count), np.float32)
    for _ in range(rounds):
        inverse = np.linalg.inv(loadings.T @ loadings + noise * np.eye(count))
        latent = correct((data @ loadings - mean @ loadings) @ inverse).astype(np.float32)
        moment = samples * noise * inverse + latent.T @ latent
        cross = data.T @ latent - np.outer(mean, latent.sum(axis=0))
        loadings = cross @ np.linalg.inv(moment).astype(np.float32)
        noise = max((energy - float(np.vdot(cross, loadings))) / (samples * columns), least_noise)
    return loadings


def _pulled(queries: ConjunctiveQueries, neighbours: sparse.csr_array, latent: Floats) -> Floats:
    directions = unit(latent)
    ranks = np.argsort(np.argsort(-directions[queries.rows] @ directions.T, axis=1), axis=1)
    # A true neighbour has dropped if it is no longer among as many top photos as there are such.
    dropped = ranks > np.count_nonzero(queries.relevance, axis=1)[:, None]
    loss = np.zeros((len(latent), 1))
    loss[queries.rows, 0] = (queries.relevance * dropped).sum(1) / queries.relevance.sum(1)
    pull = LEAST_PULL + (1 - LEAST_PULL) * loss
    pulled: Floats = (1 - pull) * latent + pull * (neighbours @ latent)
    return pulled


def _sparsest_basis(loadings: Floats) -> Floats:
    """The varimax basis of the same subspace. In it a word weighs on few axes, so the matrix can
    be pruned, and a photo lies near few, so its code is short."""
    basis = np.linalg.qr(loadings).Q
    sample = basis[np.argsort(-np.linalg.norm(basis, axis=1), kind="stable")[:5000]]
    rotation = np.eye(basis.shape[1], dtype=np.float32)
    for _ in range(VARIMAX_ROUNDS):
        turned = sample @ rotation
        squares = turned * turned
        left, _, right = np.linalg.svd(sample.T @ (turned * (squares - squares.mean(axis=0))))
        rotation = left @ right
    sparsest: Floats = basis @ rotation
    return sparsest
