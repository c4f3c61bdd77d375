"""Evaluation's measures, against hand calculations and libraries."""

import json

import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import average_precision_score

from placebits.local import LocalClient
from placebits_core.errors import PlacebitsError
from placebits_core.geography import distance_m
from placebits_core.inputs.collection import read_queries, read_references
from placebits_edge.settings import PhoneSettings
from placebits_proto import services_pb2 as pb
from placebits_sim.evaluation.asking import EvaluationOptions, noisy_fixes
from placebits_sim.evaluation.evaluate import evaluate_index
from placebits_sim.evaluation.metrics import (
    average_precision,
    calibration_error,
    mean_interval,
    precision,
    share_interval,
)
from placebits_sim.truth import is_right, right_references


def test_precision_and_average_precision():
    hits = [True, False, True, False, False, True, False, False, False, False]
    assert precision(hits, 5) == 0.4
    assert average_precision(hits, 3) == pytest.approx(
        average_precision_score(hits, -np.arange(10))
    )
    assert average_precision(hits, 50) == pytest.approx((1 + 2 / 3 + 3 / 6) / 10)
    assert average_precision([], 0) == 0


@pytest.mark.parametrize("right", [0, 17, 40])
def test_the_interval_of_a_share_is_wilsons(right):
    expected = stats.binomtest(right, 40).proportion_ci(method="wilson")
    assert share_interval(right / 40, 40) == pytest.approx(tuple(expected), abs=1e-6)


def test_the_interval_of_a_mean_is_the_normal_one():
    values = np.random.default_rng(0).random(50)
    assert mean_interval(values) == pytest.approx(
        stats.norm.interval(0.95, values.mean(), stats.sem(values))
    )


def test_calibration_error_by_hand():
    stated, right = np.array([0.95, 0.95, 0.25, 0.25]), np.array([1, 0, 0, 0])
    assert calibration_error(stated, right) == pytest.approx((0.45 + 0.25) / 2)


def test_gps_noise_has_the_stated_size_on_each_axis(city):
    query, options = read_queries(city.manifest)[0], EvaluationOptions(gps_noise_m=50)
    lat, lon, _ = np.array([fix for n in range(200) for fix in noisy_fixes(query, n, options)]).T
    errors_m = distance_m(lat, lon, np.array(query.lat), np.array(query.lon))
    assert np.sqrt((errors_m**2).mean() / 2) == pytest.approx(50, rel=0.04)


@pytest.mark.parametrize("labelled", [True, False])
def test_both_forms_of_the_truth_agree(index, city, labelled):
    query = read_queries(city.manifest)[0]
    query = query if labelled else type(query)(**vars(query) | {"landmark": ""})
    matches = [
        pb.Match(landmark=r.landmark, lat=r.lat, lon=r.lon) for r in read_references(city.manifest)
    ]
    one_by_one = [is_right(query, match, 40) for match in matches]
    assert (
        right_references(query, index.labels(), 40).tolist() == np.flatnonzero(one_by_one).tolist()
    )
    assert 0 < sum(one_by_one) < len(matches) / 2


def test_evaluation_counts_what_searching_each_photo_gives(index, city, tmp_path):
    options = EvaluationOptions(["boost"], gps_noise_m=0)
    evaluation = evaluate_index(index, city.manifest, options, tmp_path / "out")
    client, queries = LocalClient(index.folder, PhoneSettings("boost")), read_queries(city.manifest)
    found = [client.identify(query.path, (query.lat, query.lon, 0)) for query in queries]
    right = [f.matches[0].landmark == q.landmark for f, q in zip(found, queries, strict=True)]
    (result,) = evaluation.results
    assert (result.queries, result.top1) == (len(queries), np.mean(right))
    assert result.mean_bits == np.mean([answer.bits for answer in found])
    assert [yardstick.codec for yardstick in evaluation.yardsticks] == ["gps", "region-only"]
    assert (
        json.loads((tmp_path / "out/results.json").read_text())["results"][0]["top1"] == result.top1
    )
    assert pl.read_csv(tmp_path / "out/queries.csv").height == 3 * len(queries)


def test_queries_that_cannot_be_scored_are_named_and_strangers_counted(index, city, tmp_path):
    first, second, third = read_queries(city.manifest)[:3]
    rows = [
        (first.path, first.landmark),
        (second.path, "Elsewhere"),
        (third.path, ""),
        ("gone.jpg", "x"),
    ]
    (tmp_path / "queries.csv").write_text(
        "path,landmark,split\n" + "".join(f"{p},{n},query\n" for p, n in rows)
    )
    evaluation = evaluate_index(index, tmp_path / "queries.csv", EvaluationOptions(["thc"]))
    stranger = evaluation.outcomes.row(1, named=True)
    assert len(evaluation.skipped) == evaluation.results[0].queries == 2
    assert not stranger["in_index"]
    assert evaluation.results[0].false_accepts == 1 - stranger["unknown"]


def test_queries_that_nothing_can_check_are_refused(index, city, tmp_path):
    (tmp_path / "bare.csv").write_text(f"path,split\n{read_queries(city.manifest)[0].path},query\n")
    with pytest.raises(PlacebitsError, match="Nothing tells a right answer"):
        evaluate_index(index, tmp_path / "bare.csv", EvaluationOptions())
