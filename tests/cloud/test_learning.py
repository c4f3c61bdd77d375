"""The learners, against brute force and scikit-learn."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict

from placebits_cloud.index.references import LABELS, References
from placebits_cloud.learn import boost, places, ppca, projection
from placebits_cloud.learn.conjunctive import ConjunctiveQueries
from placebits_cloud.learn.lesson import Lesson
from placebits_cloud.learn.membership import MARGIN_M, region_members
from placebits_cloud.learn.regions import MAX_PLACES, cell_numbers, learn_atlas
from placebits_cloud.learn.rounding import round_to_size
from placebits_cloud.learn.weights import geo_idf, inverse_document_frequency, tf_idf, unit_rows
from placebits_core.arrays import unit
from placebits_core.coding.linear_map import LinearMap
from placebits_core.errors import PlacebitsError
from placebits_core.geography import LocalMap, points_of

GROUND = LocalMap(45, 7)


def brute_force_boosting(hits, relevance, votes, costs, rounds):
    """Rank every query again for every candidate word in every round."""

    def loss(weights):
        odds = np.exp(hits * weights @ hits.T) * (1 - np.eye(len(hits)))
        return np.log(odds.sum(axis=1) / (odds * relevance).sum(axis=1)).sum()

    chosen, weights, trials = [], np.zeros(len(votes)), np.diag(votes)
    for _ in range(rounds):
        left = [word for word in range(len(votes)) if word not in chosen]
        chosen.append(
            max(left, key=lambda w: (loss(weights) - loss(weights + trials[w])) / costs[w])
        )
        weights += boost.STEP * trials[chosen[-1]]
    return chosen


@pytest.mark.parametrize("seed", range(3))
def test_fast_boosting_picks_the_words_of_a_brute_force(seed):
    rng, labels = np.random.default_rng(seed), np.arange(16) // 4
    hits = (rng.random((16, 40)) < np.where(labels[:, None] == np.arange(40) % 4, 0.7, 0.15)) * 1.0
    relevance = (labels[:, None] == labels) * rng.uniform(0.3, 1, (16, 16)) * (1 - np.eye(16))
    votes, costs = rng.uniform(0.5, 1.5, (2, 40))
    ranking = boost.Ranking(
        sparse.csc_array(hits), ConjunctiveQueries(np.arange(16), relevance), votes
    )
    fast = boost.choose_words(ranking, costs, shortlist=40)
    assert [next(fast) for _ in range(8)] == brute_force_boosting(hits, relevance, votes, costs, 8)


def test_ppca_finds_the_subspace_of_scikit_learns_pca():
    rng = np.random.default_rng(0)
    data = np.maximum(
        rng.normal(size=(80, 4)) @ rng.normal(size=(4, 30)) + rng.normal(size=(80, 30)), 0
    )
    loadings = ppca.fit_subspace(sparse.csr_array(data), 4, 0, lambda latent: latent, rounds=60)
    expected = PCA(4).fit(data).components_.T
    assert subspace_angles(loadings, expected).max() < 1e-3
    assert subspace_angles(ppca._sparsest_basis(loadings), expected).max() < 1e-3


def test_the_ranking_loss_draws_a_landmarks_photos_together(index):
    photos, idf = index.references(), index.store.array(index.manifest.idf)
    same = photos.landmarks[:, None] == photos.landmarks

    def contrast(learn):
        projection = learn(Lesson(photos, idf, 12, True, 0)).coder.map
        latent = unit(projection(unit_rows(photos.word_counts(len(idf)).sqrt())))
        return (latent @ latent.T)[same].mean() - (latent @ latent.T)[~same].mean()

    assert contrast(ppca.ranking_sensitive) > contrast(ppca.plain) + 0.05


def test_tf_idf_by_hand():
    counts = sparse.csr_array(np.array([[4.0, 1, 0], [0, 1, 1], [0, 1, 0]]))
    idf = inverse_document_frequency(counts)
    assert idf == pytest.approx(np.log([4 / 1.5, 4 / 3.5, 4 / 1.5]))
    assert tf_idf(counts, idf).toarray()[0] == pytest.approx(
        unit(np.array([2 * idf[0], idf[1], 0]))
    )


def test_geo_idf_equals_the_sum_over_all_pairs():
    rng = np.random.default_rng(0)
    xy, hits = rng.normal(0, 300, (25, 2)), rng.random((25, 6)) < 0.4

    def summed(points):
        return len(points) ** 2 * (np.sqrt(cdist(points, points, "sqeuclidean").mean()) + 25)

    expected = [np.log(summed(xy) / summed(xy[having])) for having in hits.T]
    assert geo_idf(sparse.csr_array(hits * 1.0), xy) == pytest.approx(expected)


def test_geo_idf_prefers_a_word_seen_in_one_place_and_stays_finite():
    xy = np.array([[0, 0], [0, 0], [900, 0], [0, 900]], float)
    together, scattered = geo_idf(sparse.csr_array([[1.0, 0], [1, 0], [0, 1], [0, 1]]), xy)
    assert scattered < together < np.inf


def test_the_projection_is_the_ridge_regression_of_scikit_learn(index, monkeypatch):
    monkeypatch.setattr(projection, "MATRIX_BYTES", 10**6)  # so that rounding hides nothing
    photos = index.references()
    learnt = projection.learn(Lesson(photos, np.empty(0), 32, True, 0))
    alpha = projection.RIDGE * (1 - (photos.vectors @ photos.vectors.T).mean())
    targets = learnt.postings.T.toarray()
    expected = Ridge(alpha, fit_intercept=False).fit(photos.vectors, targets).coef_
    cosines = (unit(learnt.coder.map.matrix.toarray()) * unit(expected)).sum(axis=1)
    assert cosines.min() > 0.995


@pytest.mark.parametrize(
    "unlabelled", [{}, {"landmark": pl.lit("")}, {"landmark": pl.lit(""), "lat": np.nan}]
)
def test_a_large_region_is_learnt_from_a_sample_and_every_photo_gets_votes(
    index, monkeypatch, unlabelled
):
    monkeypatch.setattr(projection, "MAX_SIDE", 8)
    monkeypatch.setattr(places, "MAX_CLUSTERED", 8)
    photos = References(index.references().table.with_columns(**unlabelled))
    learnt = projection.learn(Lesson(photos, np.empty(0), 32, True, 0))
    assert learnt.postings.shape == (8, 32)
    assert (learnt.postings.toarray().max(axis=0) == 1).all()
    assert set(learnt.coder.map(photos.vectors).argmax(axis=1)) == set(range(8))


@pytest.mark.parametrize(("max_bytes", "least_cosine"), [(300, 0.55), (6000, 0.98)])
def test_a_rounded_matrix_fills_its_bytes_and_comes_back_exactly(max_bytes, least_cosine):
    rows = unit(np.random.default_rng(0).laplace(size=(8, 1000)))
    matrix = round_to_size(rows, max_bytes)
    coder = LinearMap.of(matrix, np.ones(8))
    assert 0.9 * max_bytes < len(coder.pulses) <= max_bytes
    assert (coder.matrix.toarray() == matrix).all()
    assert (unit(matrix * 1.0) * rows).sum(axis=1).min() > least_cosine


def town(xy, looks=None):
    lat, lon = GROUND.to_degrees(*np.transpose(xy).astype(float))
    names = list(map(str, range(len(xy))))
    columns = [names, names, [""] * len(xy), lat, lon, [False] * len(xy)]
    looks = np.zeros(len(xy), int) if looks is None else np.array(looks, int)
    photos = References(pl.DataFrame(dict(zip(LABELS, columns, strict=True))))
    return photos, sparse.csr_array((np.ones(len(xy)), (cell_numbers(photos), looks)))


def regions_of(photos, histograms, count=None):
    return learn_atlas(photos, histograms, count).locate(photos.points)


def test_districts_become_regions_and_their_number_follows_the_data():
    rng, centres = np.random.default_rng(0), np.repeat([[0, 0], [1500, 0], [0, 1200]], 25, axis=0)
    regions = regions_of(*town(centres + rng.normal(0, 60, (75, 2)))).reshape(3, 25)
    assert (regions == regions[:, :1]).all()
    assert sorted(regions[:, 0]) == [1, 2, 3]


def test_a_street_is_cut_where_its_look_changes():
    street = np.column_stack([np.arange(12) * 130, np.zeros(12)])
    cuts = [
        np.flatnonzero(np.diff(regions_of(*town(street, np.arange(12) >= change), 2))).tolist()
        for change in (4, 6, 8)
    ]
    assert cuts == [[3], [5], [7]]


def test_no_region_is_overloaded_and_a_fix_over_the_border_loses_no_photo():
    rng = np.random.default_rng(1)
    xy = rng.uniform(0, 2000, (300, 2))
    photos, histograms = town(xy)
    atlas = learn_atlas(photos, histograms, None)
    members = region_members(atlas, photos)
    assert np.bincount(atlas.locate(photos.points)).max() <= MAX_PLACES
    angles = rng.uniform(0, 2 * np.pi, 300)
    wrong = xy.T + MARGIN_M * np.array([np.cos(angles), np.sin(angles)])
    landed = atlas.locate(points_of(*GROUND.to_degrees(*wrong)))
    assert (landed != atlas.locate(photos.points)).sum() > 30
    assert all(row in members[region][0] for row, region in enumerate(landed))


def test_more_regions_than_places_is_an_error_that_gives_the_most():
    with pytest.raises(PlacebitsError, match="at most 2"):
        learn_atlas(*town([[0, 0], [500, 0]]), 3)


@pytest.mark.parametrize(("photos", "dimensions"), [(6, 20), (20, 6)])
def test_the_regression_and_its_held_out_responses_are_scikit_learns(photos, dimensions):
    rng = np.random.default_rng(0)
    vectors, targets = rng.normal(size=(photos, dimensions)), rng.random((photos, 3))
    rows, held_out = projection.Regression(vectors, 0.3).fit(targets)
    ridge = Ridge(0.3, fit_intercept=False)
    assert rows == pytest.approx(ridge.fit(vectors, targets).coef_)
    assert held_out == pytest.approx(cross_val_predict(ridge, vectors, targets, cv=photos))


def test_cells_are_the_distinct_80_m_cubes():
    photos, _ = town(np.random.default_rng(0).uniform(-300, 300, (200, 2)))
    cubes = np.unique(np.floor(photos.points / 80), axis=0, return_inverse=True)[1]
    assert cell_numbers(photos).tolist() == cubes.tolist()


def test_a_photo_with_no_position_follows_its_landmark_or_else_is_in_every_region():
    xy = [[x + 10 * step, 0] for x in (0, 5000) for step in range(5)]
    located, looks = town(xy)
    lost = located.table[:3].with_columns(
        lat=np.nan, lon=np.nan, landmark=pl.Series(["7", "", "x"])
    )
    atlas = learn_atlas(located, looks, 2)
    members = region_members(atlas, References(pl.concat([located.table, lost])))
    west, east = (members[atlas.locate(located.points[row])].rows.tolist() for row in (0, 5))
    assert (west, east) == ([0, 1, 2, 3, 4, 11, 12], [5, 6, 7, 8, 9, 10, 11, 12])
