"""Mining, finding and choosing patterns, against brute force and scenes with known answers."""

from collections import defaultdict
from itertools import combinations, permutations

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import mutual_info_score

from placebits_cloud.building.options import BuildOptions
from placebits_cloud.index.references import LABELS, PICTURES, SIGHTING, References, picture_row
from placebits_cloud.learn import cbop
from placebits_cloud.learn.lesson import Lesson
from placebits_cloud.learn.pattern_pool import expected_words, pool_of
from placebits_cloud.learn.weights import tf_idf
from placebits_cloud.structure import targets
from placebits_cloud.structure.candidates import candidates_of
from placebits_cloud.structure.clouds import clouds_of
from placebits_cloud.structure.mining import Mining, Thresholds, mine, reachable
from placebits_core.coding.patterns import Patterns
from placebits_core.errors import PlacebitsError
from placebits_core.vision.vocabulary import Words

seeds = st.integers(0, 2**32 - 1)
VOCABULARY_SIZE = 100


def brute_force(words, photos, linked, least):
    instances = defaultdict(list)
    for order in range(1, 5):
        for features in combinations(np.argsort(words, kind="stable").tolist(), order):
            pattern = tuple(words[list(features)].tolist())
            if len(set(pattern)) == order and all(linked[p] for p in combinations(features, 2)):
                instances[pattern].append(features)
    support = {
        pattern: len({photos[one[0]] for one in found}) for pattern, found in instances.items()
    }
    for pattern, found in instances.items():
        if len(pattern) > 1:
            lesser = combinations(pattern, len(pattern) - 1)
            confidence = np.mean([support[pattern] / support[subset] for subset in lesser])
            participation = min(
                len({one[place] for one in found}) / np.count_nonzero(words == word)
                for place, word in enumerate(pattern)
            )
            if np.all(np.array([support[pattern], confidence, participation]) >= least[:3]):
                yield pattern, (support[pattern], confidence, participation)


@given(seeds, st.sampled_from([Thresholds(1, 0, 0), Thresholds(2, 0.71, 0.3), Thresholds()]))
def test_the_miner_equals_a_brute_force(seed, least):
    rng = np.random.default_rng(seed)
    words, photos = rng.integers(0, 5, 18), np.repeat([0, 1, 2], 6)
    linked = np.triu((rng.random((18, 18)) < 0.8) & (photos[:, None] == photos), 1)
    mined = list(mine(words, photos, np.argwhere(linked), 4, least))
    expected = dict(brute_force(words, photos, linked | linked.T, least))
    assert sorted(each.words for each in mined) == sorted(expected)
    for each in mined:
        assert each[1:] == pytest.approx(expected[each.words])


def test_the_bound_keeps_the_best_supported():
    words, photos = np.array([0, 1, 2, 3, 2, 3]), np.array([0, 0, 0, 0, 1, 1])
    pairs, least = np.array([[0, 1], [2, 3], [4, 5]]), Thresholds(1, 0, 0, candidates=1)
    assert [each.words for each in mine(words, photos, pairs, 4, least)] == [(2, 3)]


@given(seeds)
def test_reach_is_the_product_of_the_radii(seed):
    rng = np.random.default_rng(seed)
    places, radii = rng.random((7, 3)), rng.uniform(0.5, 1.5, 7)
    expected = {
        (a, b)
        for a, b in permutations(range(7), 2)
        if np.linalg.norm(places[a] - places[b]) < 0.6 * radii[a] * radii[b]
    }
    assert set(map(tuple, reachable(places, radii, 0.6, nearest=9).tolist())) == expected


@given(seeds)
def test_finding_patterns_equals_trying_every_pair_of_features(seed):
    rng = np.random.default_rng(seed)
    patterns = [
        [rng.choice(20, rng.integers(1, 4), replace=False).tolist() for _ in range(order)]
        for order in rng.integers(1, 5, 12)
    ]
    photo = Words(rng.integers(0, 20, 15), rng.random((15, 2)), sure=5)

    def is_hit(parts):
        if len(parts) == 1:
            return any(word in parts[0] for word in photo.ids[:5])
        return any(
            photo.ids[a] in first and photo.ids[b] in second
            for a, b in permutations(range(15), 2)
            if np.linalg.norm(photo.places[a] - photo.places[b]) < 0.25
            for first, second in combinations(parts, 2)
        )

    found = Patterns.of(patterns, 0.25).find(photo).patterns
    assert set(found.tolist()) == {n for n, parts in enumerate(patterns) if is_hit(parts)}


def photographed(xyz, words_by_view, radii=1.0, landmark="a", lat=np.nan):
    """The points, from cameras a step apart that look along z."""
    rows, stored = [], []
    for view, words in enumerate(np.array(words_by_view)):
        places = 0.5 + (np.array(xyz)[:, :2] - [view, 0]) / np.array(xyz)[:, 2:]
        picture = picture_row(Words(words, places), np.empty(0), b"")
        rows.append((f"{landmark}{view}", landmark, "", lat, 0.0, False, *picture))
        seen = np.zeros(len(words), SIGHTING)
        seen["point"], seen["word"], seen["xyz"], seen["radius"] = (
            range(len(xyz)),
            words,
            xyz,
            radii,
        )
        stored.append(seen.tobytes())
    table = pl.DataFrame(rows, {**LABELS, **PICTURES}, orient="row")
    return References(table.with_columns(sightings=pl.Series(stored)))


def mined_words(photos, in_3d, distance="gravity"):
    return {each.mined.words for each in candidates_of(photos, Mining(4, distance), in_3d)}


def test_neighbours_in_the_image_that_are_far_apart_in_depth_are_a_2d_pattern_only():
    lamp_post, tower_behind, window, its_sill = (0, 0, 100), (4, 0, 400), (40, 0, 100), (40, 3, 100)
    photos = photographed([lamp_post, tower_behind, window, its_sill], [[1, 2, 3, 4]] * 3)
    assert mined_words(photos, in_3d=False) == {(1, 2), (3, 4)}
    assert mined_words(photos, in_3d=True) == {(3, 4)}
    no_cloud = References(photos.table.with_columns(sightings=pl.lit(None, pl.Binary)))
    assert mined_words(no_cloud, in_3d=True) == {(1, 2), (3, 4)}


def test_gravity_joins_large_features_and_parts_small_ones():
    xyz = [(0, 0, 500), (60, 0, 500), (0, 200, 500), (20, 200, 500)]
    photos = photographed(xyz, [[1, 2, 3, 4]] * 2, radii=[2, 2, 0.5, 0.5])
    assert mined_words(photos, True, "gravity") == {(1, 2)}
    assert mined_words(photos, True, "euclidean") == {(3, 4)}


def test_a_point_takes_its_majority_word_and_owes_nothing_to_a_held_out_photo():
    photos = photographed([(0, 0, 100), (3, 0, 100)], [[7, 2], [7, 2], [5, 9]])
    ((mined, parts),) = candidates_of(photos, Mining(), True)
    assert (mined.words, mined.support, parts) == ((2, 7), 3, [{2, 9}, {5, 7}])
    ((mined, parts),) = candidates_of(photos.take(np.array([0, 1])), Mining(), True)
    assert (mined.support, parts) == (2, [{2}, {7}])
    (cloud,) = clouds_of([photos.sightings(0)])
    assert not len(cloud.xyz)
    assert candidates_of(photos.take(np.array([0])), Mining(), True) == []


def test_unlabelled_photos_are_grouped_by_overlap_and_position(monkeypatch):
    xyz = [(0, 0, 100), (3, 0, 100)]
    sets = [([1, 2], 45.0), ([3, 4], 45.0), ([1, 2], 45.01)]  # the last is a kilometre off
    tables = [photographed(xyz, [words] * 3, landmark="", lat=lat).table for words, lat in sets]
    photos = References(pl.concat(tables))
    histograms = tf_idf(photos.word_counts(VOCABULARY_SIZE), np.ones(VOCABULARY_SIZE))
    found = targets.targets_of(photos, histograms, use_labels=True)
    assert [rows.tolist() for rows in found] == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]
    monkeypatch.setattr(targets, "MOST_VIEWS", 2)
    assert sorted(map(len, targets.targets_of(photos, histograms, True))) == [1, 1, 1, 2, 2, 2]


@given(seeds)
def test_information_gain_is_the_mutual_information(seed):
    rng = np.random.default_rng(seed)
    hits, places = rng.random((6, 20)) < 0.3, rng.integers(0, 4, 20)
    by_place = sparse.csr_array(hits @ np.eye(4)[places])
    gains = cbop.information_gain(by_place, np.bincount(places, minlength=4))
    assert gains == pytest.approx([mutual_info_score(places, row) for row in hits], abs=1e-9)


def test_the_lasso_takes_a_pattern_in_place_of_its_words():
    photos = photographed([(0, 0, 100), (3, 0, 100), (40, 0, 100)], [[1, 2, 3]] * 6)
    lesson = Lesson(photos, np.ones(VOCABULARY_SIZE, np.float32), 128, False, 0)
    pool = pool_of(lesson, in_3d=True)
    weights = cbop.sparse_weights(lesson, pool, np.ones(len(pool.patterns)))
    assert pool.patterns == [((1,), (2,)), ((1,),), ((2,),), ((3,),)]
    assert (weights > 0).tolist() == [True, False, False, True]


def test_a_hit_rebuilds_the_words_that_it_leads_one_to_expect():
    patterns = Patterns.of([((0,),), ((1,), (2, 3))], 0.1)
    assert expected_words(patterns, 4).toarray().tolist() == [[1, 0, 0, 0], [0, 1, 0.5, 0.5]]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"pattern_order": 5}, "from 1 to 4"),
        ({"pattern_distance": "euclidian"}, "Did you mean 'euclidean'"),
        ({"colmap": "sparse"}, "Add --codec cbop"),
    ],
)
def test_a_wrong_option_is_named(options, said):
    with pytest.raises(PlacebitsError, match=said):
        BuildOptions(**options)
