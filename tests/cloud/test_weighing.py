"""Scores, their weighing with the position, and its calibration, against hand calculations."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import softmax

from placebits_cloud.index.references import FEWEST_PLACES, LABELS, References
from placebits_cloud.learn.calibration import Trial, _held_out, fit_rule
from placebits_cloud.search.matching import Tally, best_matches
from placebits_cloud.search.postings import Postings, pack_postings, visual_scores
from placebits_cloud.search.replies import Forms, write_reply
from placebits_cloud.search.weighing import posterior, spots_of
from placebits_core.coding.position_grid import NOWHERE, Whereabouts
from placebits_core.geography import LocalMap
from placebits_proto import services_pb2 as pb

NEVER_UNKNOWN = (1.0, 0.0, -50.0, 10.0)


def along_a_street(landmarks, east_m, groups=None):
    lat, lon = LocalMap(45, 7).to_degrees(np.array(east_m, float), np.zeros(len(east_m)))
    names = [f"{number}.jpg" for number in range(len(lat))]
    columns = [names, list(landmarks), groups or [""] * len(lat), lat, lon, [False] * len(lat)]
    return References(pl.DataFrame(dict(zip(LABELS, columns, strict=True))))


def matches(photos, scores, where=NOWHERE, rule=NEVER_UNKNOWN):
    """Rows of reference and probability, and the chance of none."""
    scores, tally = np.array(scores, np.float32), Tally.up_to(len(scores))
    found, unknown = best_matches(scores, spots_of(photos), tuple(where), rule, 5, tally)
    return np.column_stack([tally.rows[:found], tally.chances[:found]]), unknown


@given(st.integers(0, 1000))
def test_the_inverted_file_equals_a_matrix_product(seed):
    rng = np.random.default_rng(seed)
    matrix = sparse.random_array((30, 7), density=0.2, rng=rng)
    query = np.where(rng.random(30) < 0.3, rng.normal(size=30), 0).astype(np.float32)
    ids = np.flatnonzero(query)
    scores = visual_scores(Postings.of(pack_postings(matrix)), ids, query[ids], 7)
    assert scores == pytest.approx(query @ matrix, abs=1e-5)


def test_without_a_fix_the_posterior_is_a_softmax_with_one_more_entry_for_unknown():
    scores = np.array([1, 3, 2], np.float32)
    spots = spots_of(along_a_street("abc", [0, 50, 100]))
    expected = softmax([*(2 * scores - math.log(3)), 0.7 + 2 * 0.5 * scores.sum() / FEWEST_PLACES])
    assert posterior(scores, spots, NOWHERE, (2.0, 0.5, 0.7, 10.0)) == pytest.approx(expected)


def test_the_fix_shifts_the_odds_by_the_ratio_of_two_gaussians():
    found, _ = matches(along_a_street("ab", [-30, 30]), [1, 0], Whereabouts(20.0, 0.0, 900.0))
    odds = math.exp((50**2 - 10**2) / (2 * (900 + 10**2)) - 1)
    assert found[:, 0].tolist() == [1, 0]
    assert found[0, 1] / found[1, 1] == pytest.approx(odds, rel=0.002)


def test_a_landmark_sums_its_photos_and_shows_its_best():
    found, _ = matches(along_a_street("abb", [0, 0, 0]), np.log([4, 2, 5]))
    votes = np.array([7 / math.sqrt(2), 4])  # two photos share a prior of √2
    assert found[:, 0].tolist() == [2, 0]
    assert found[:, 1] == pytest.approx(votes / votes.sum())


def test_a_clear_picture_outweighs_a_wild_fix():
    found, _ = matches(along_a_street("ab", [-300, 300]), [15, 0], Whereabouts(300.0, 0.0, 100.0))
    assert found[0, 0] == 0


def test_a_fix_far_from_every_reference_is_unknown():
    photos, rule = along_a_street("ab", [-30, 30]), (1.0, 0.0, -1.4, 10.0)
    near, far = (matches(photos, [0, 0], Whereabouts(x, 0.0, 900.0), rule)[1] for x in (0.0, 900.0))
    assert near < 0.25 < 0.9 < far


@given(st.floats(-95, 95))
def test_an_exact_fix_picks_the_nearest_unlabelled_reference(x):
    east_m = np.array([-100, -96, -92, -88, -60, -20, 25, 70, 100])
    found, _ = matches(along_a_street([""] * 9, east_m), [0] * 9, Whereabouts(x, 0.0, 4.0))
    assert abs(east_m[int(found[0, 0])] - x) < np.abs(east_m - x).min() + 2


def test_an_unlabelled_reference_is_credited_with_its_neighbours():
    found, _ = matches(along_a_street([""] * 4, [0, 5, 10, 500]), [1, 1, 1, 1.3])
    assert found[0, 0] == 1


def test_a_reference_with_no_position_can_still_win():
    found, _ = matches(
        along_a_street("abc", [-30, 30, np.nan]), [0, 0, 3], Whereabouts(30.0, 0.0, 900.0)
    )
    assert found[0, 0] == 2


def test_the_quick_reply_equals_the_one_that_protobuf_writes():
    photos = along_a_street(["Café", ""], [0, np.nan])
    expected = pb.SearchResponse(outcome=pb.OUTCOME_MATCHES)
    expected.matches.add(photo="1.jpg", score=2.5, probability=0.5)
    expected.matches.add(
        landmark="Café",
        photo="0.jpg",
        lat=photos.lat[0],
        lon=photos.lon[0],
        score=-1,
        probability=0.25,
    )
    rows, chances, scores = np.array([1, 0]), np.float32([0.5, 0.25]), np.float32([-1, 2.5])
    forms = Forms.of(photos)
    reply = bytearray(2 * forms.room)
    size = write_reply(pb.OUTCOME_MATCHES, rows, chances, scores, forms, reply, 0)
    assert reply[:size] == expected.SerializeToString()


@pytest.mark.parametrize("lift", [0.0, 1.0, 3.0])
def test_calibration_finds_how_much_the_picture_is_worth(lift):
    """With unit noise, a right answer lifted by d has log odds of d for each unit of score."""
    rng, spots = np.random.default_rng(0), spots_of(along_a_street("abcdefgh", [0] * 8))
    scores = rng.normal(size=(1000, 8)).astype(np.float32)
    scores[:800, 0] += lift
    trials = [
        Trial(row, spots, NOWHERE, np.array([0 if n < 800 else 8])) for n, row in enumerate(scores)
    ]
    assert fit_rule(trials).sharpness == pytest.approx(lift, rel=0.15, abs=0.1)


def test_a_group_is_held_out_together_and_every_photo_once():
    photos = along_a_street([""] * 30, range(30), [f"run {n // 5}" for n in range(30)])
    folds = np.array([_held_out(photos, fold, seed=0) for fold in range(3)])
    assert (folds.sum(axis=0) == 1).all()
    assert set(folds.reshape(3, 6, 5).sum(axis=2).ravel()) == {0, 5}
