"""Whole load tests, against the real service and against clouds that misbehave on cue."""

import json
import time
from threading import Event

import grpc
import pytest

from placebits_cloud.building.build import build_index
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.index.index import Index
from placebits_core.errors import PlacebitsError
from placebits_proto import services_pb2 as pb
from placebits_sim.evaluation.asking import EvaluationOptions
from placebits_sim.evaluation.evaluate import evaluate_index
from placebits_sim.loadtest.messages import Mode
from placebits_sim.loadtest.thresholds import Threshold
from placebits_sim.scenario import Scenario
from placebits_sim.scenario.profiles import CloudProfile
from placebits_sim.simulation.simulate import simulate
from tests.loadtest.scripted import scripted_cloud
from tests.serving import silent_port

PATIENT = {"timeout_s": 60}  # so that a busy machine causes no error


@pytest.fixture(scope="module")
def evaluated(index, city):
    return evaluate_index(index, city.manifest, EvaluationOptions(["region-only"])).results[0]


@pytest.mark.parametrize("mode", Mode)
def test_every_query_is_answered_as_in_an_evaluation(load, plain, evaluated, mode):
    queries = 10 * evaluated.queries
    options = {"mode": mode, "codec": "region-only", "max_photos": 100, "downloads": 0.25}
    test = load(plain, 4 * queries, 0.25, batch_size=7, **options, **PATIENT)
    figures = test.figures
    assert (figures.sent, figures.ok, figures.changed_answers) == (queries, queries, 0)
    assert (figures.downloads, figures.download_errors) == (queries // 4, 0)
    assert 0 < evaluated.top1 < 1
    assert figures.top1 == figures.top1_at_rest == pytest.approx(evaluated.top1)
    assert (test.pool.regions, test.passed) == (2, True)


def test_two_processes_share_a_staircase_over_tls(load, tls):
    figures = load(tls, 100, 0.6, ramp_to_qps=300, steps=3, processes=2, **PATIENT).figures
    assert [step.offered_qps for step in figures.steps] == pytest.approx([100, 200, 300], abs=6)
    assert (figures.sent, figures.ok, figures.tester.processes) == (120, 120, 2)


def test_photos_larger_than_a_window_get_through(load, plain):
    test = load(
        plain, 24, 0.25, codec="jpeg", mode=Mode.BATCH, max_photos=1, gps_noise_m=0, **PATIENT
    )
    assert 6 * test.pool.mean_bits / 8 > 2**16
    assert (test.figures.ok, test.figures.changed_answers) == (6, 0)


@pytest.mark.parametrize("mode", [Mode.UNARY, Mode.STREAM])
def test_a_stall_of_a_second_shows_in_p99(load, index, mode):
    """A closed loop would have one slow query in 150, and p99 would miss it."""
    with scripted_cloud(index, lambda number, *_: time.sleep(number == 20)) as cloud:
        figures = load(cloud.address, 100, 1.5, mode=mode, **PATIENT).figures
    assert (figures.sent, figures.ok) == (150, 150)
    assert figures.latency_p99_ms > 950
    assert figures.latency_p50_ms > 200  # two thirds were due during the stall


def test_refusals_and_wrong_answers_are_counted(load, index):
    def script(number, response, context):
        if number % 10 == 0:
            context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "Too busy.")
        if number % 10 == 1:
            response.matches[0].photo = response.matches[0].landmark = "another"

    with scripted_cloud(index, script) as cloud:
        bounds = Threshold("changed_answers", 0), Threshold("errors", 10)
        test = load(cloud.address, 400, 0.25, thresholds=bounds, **PATIENT)
    figures = test.figures
    assert (figures.sent, figures.ok, figures.changed_answers) == (100, 90, 10)
    assert figures.errors_by_cause == {"RESOURCE_EXHAUSTED": 10}
    assert figures.error_examples == {"RESOURCE_EXHAUSTED": "Too busy."}
    assert figures.answered_p99_ms < 60_000 <= figures.latency_p99_ms
    assert figures.top1 < figures.top1_at_rest
    assert test.breaches == ["changed_answers is 10, which is over 0."]


def test_a_cloud_that_hangs_is_owed_no_more_than_the_limit(load, index):
    over = Event()
    with scripted_cloud(index, lambda *_: over.wait()) as cloud:
        options = {"max_in_flight": 10, "timeout_s": 2, "downloads": 0, "mode": Mode.STREAM}
        try:
            test = load(cloud.address, 1000, 0.1, **options)
        finally:
            over.set()
    assert test.figures.errors_by_cause == {"BACKLOG": 90, "DEADLINE_EXCEEDED": 10}
    assert test.breaches == ["No query was answered."]


def test_a_query_that_waits_for_a_stream_is_timed_from_when_it_was_due(load, index):
    with scripted_cloud(index, lambda *_: time.sleep(0.02)) as cloud:
        figures = load(cloud.address, 1000, 0.02, mode=Mode.STREAM, streams=1, **PATIENT).figures
    assert figures.ok == 20 and figures.latency_max_ms > 20 * 20 - 20


def test_a_cloud_that_dies_leaves_errors_and_a_result(load, index):
    with scripted_cloud(index, lambda number, *_: number == 30 and cloud.server.stop(0)) as cloud:
        figures = load(cloud.address, 200, 0.5, **PATIENT).figures
    assert figures.ok + figures.errors == 100 and 0 < figures.ok <= 30
    assert "UNAVAILABLE" in figures.errors_by_cause


def test_connections_that_the_server_retires_lose_no_query(load, index):
    with scripted_cloud(index, options=[("grpc.max_connection_age_ms", 100)]) as cloud:
        figures = load(cloud.address, 200, 0.7, connections=2, **PATIENT).figures
    assert (figures.ok, cloud.searches) == (140, 140)


@pytest.fixture(scope="module")
def redrawn(index, city, tmp_path_factory):
    folder = tmp_path_factory.mktemp("redrawn")
    build_index(city.manifest, folder, BuildOptions(regions=1, seed=1, vocabulary=index.folder))
    return Index.open(folder)


@pytest.mark.parametrize("mode", Mode)
def test_replacing_the_index_fails_no_query(load, index, redrawn, mode):
    with scripted_cloud(index, lambda n, *_: n == 50 and cloud.cloud.serve(redrawn)) as cloud:
        test = load(cloud.address, 400, 0.5, mode=mode, batch_size=8, downloads=0.1, **PATIENT)
    figures = test.figures
    assert (figures.ok, figures.download_errors, figures.changed_answers) == (200, 0, 0)
    assert figures.stale_retries >= test.pool.queries
    assert cloud.searches == 200 + figures.stale_retries
    assert any("replaced" in caution for caution in test.cautions)


def test_a_cloud_that_is_always_stale_fails_its_queries(load, index):
    stale = pb.SearchResponse(outcome=pb.OUTCOME_STALE)
    with scripted_cloud(index, lambda _, response, __: response.CopyFrom(stale)) as cloud:
        assert load(cloud.address, 100, 0.1).figures.errors_by_cause == {"STALE": 10}


def test_a_tester_that_cannot_keep_up_says_so(load, index):
    with scripted_cloud(index) as cloud:
        test = load(cloud.address, 2e6, 0.1, processes=1, max_in_flight=4, timeout_s=0.3)
    assert test.figures.sent == 200_000 and test.figures.tester.bottleneck
    assert "the tester itself was a bottleneck" in test.cautions[0]


def test_a_search_finds_the_rate_at_which_the_objective_fails(load, index):
    """The objective is a cap on throughput, which the cloud meets only while little is offered."""
    with scripted_cloud(index) as cloud:
        objective = Threshold("errors", 0), Threshold("achieved_qps", 100)
        test = load(cloud.address, 40, 0.1, find_max=True, thresholds=objective, **PATIENT)
    failed = min(trial.rate_qps for trial in test.trials if trial.breaches)
    assert test.max_rate_qps < failed <= 1.05 * test.max_rate_qps
    assert test.passed and test.figures.achieved_qps <= 100 < failed


def test_the_profile_has_the_service_time_and_the_report_keeps_text_as_text(load, index, tmp_path):
    def script(number, response, context):
        time.sleep(0.02)
        if "load" in stage:
            context.abort(grpc.StatusCode.INTERNAL, "<b>bold</b>")

    stage = []
    with scripted_cloud(index, script) as cloud:
        load(cloud.address, 10, 0.1, out=tmp_path, cloud_workers=2, **PATIENT)
        profile = CloudProfile.load(tmp_path / "cloud.yaml")
        assert profile.workers == 2 and profile.search_s > 0.03  # two that get through 50 a second
        stage.append("load")
        load(cloud.address, 10, 0.1, out=tmp_path, **PATIENT)
    assert not (tmp_path / "cloud.yaml").exists()
    results = json.loads((tmp_path / "results.json").read_text())
    assert results["errors"] == 1 and "profile could not be measured" in results["cautions"][0]
    page = (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;bold" in page and "<b>bold" not in page
    assert "generated, not real" in page


def test_a_replay_sends_what_the_simulated_fleet_did(load, plain, index, city, tmp_path):
    fleets = [{"name": name, "phones": 5, "codec": "boost"} for name in ("walkers", "others")]
    written = {"duration": "10 min", "index": index.folder, "photos": city.manifest}
    run = simulate(Scenario.model_validate(written | {"fleets": fleets}), parallel=False)
    run.save(tmp_path)
    test = load(plain, replay=tmp_path, fleet="walkers", speed=2000, **PATIENT)
    assert test.figures.ok == run.queries.filter(fleet="walkers").height > 20
    assert (test.pool.codec, test.figures.duration_s) == ("boost", 0.3)
    assert test.figures.top1 == pytest.approx(run.fleets["walkers"].top1, abs=0.1)
    with pytest.raises(PlacebitsError, match="--fleet: walkers, others"):
        load(plain, replay=tmp_path)


def test_an_unreachable_cloud_is_a_clear_error(load):
    with silent_port() as address, pytest.raises(PlacebitsError, match="refused"):
        load(address, 10, 1)
