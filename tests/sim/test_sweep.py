import json
import shutil

import polars as pl
import pytest
from scipy import stats

from placebits_core.errors import PlacebitsError
from placebits_sim.scenario import load_scenario
from placebits_sim.simulation.simulate import simulate
from placebits_sim.sweep.plan import parse_axes
from placebits_sim.sweep.running import run_sweep
from tests.reading import figures_of, words_of

AXES = {"link.round_trip": ["100 ms", "4 s"], "fleets.*.phones": [3]}


@pytest.fixture(scope="module")
def scenario(city, index, tmp_path_factory):
    path = tmp_path_factory.mktemp("sweep") / "scenario.yaml"
    fleets = [{"name": "=code", "codec": "boost", "phones": 2}]
    written = {"index": str(index.folder), "photos": str(city.manifest), "duration": "15 min"}
    path.write_text(json.dumps(written | {"seed": 7, "fleets": fleets}))
    return path


@pytest.fixture(scope="module")
def out(scenario):
    return scenario.with_name("out")


@pytest.fixture(scope="module")
def swept(scenario, out):
    return run_sweep(scenario, AXES, out, replications=3)


def test_a_row_is_the_simulation_with_those_values_and_that_seed(scenario, swept):
    assert swept.runs["seed"].to_list() == [7, 8, 9] * 2
    alone = simulate(load_scenario(scenario, ["link.round_trip=4 s", "phones=3", "seed=8"]))
    row, fleet = swept.runs.row(4, named=True), alone.fleets["=code"]
    assert row["latency_mean_s"] == fleet.latency_mean_s
    assert row["tail_j"] == fleet.joules_by_part["tail"]


def test_intervals_are_students(swept):
    joules = swept.runs["joules_per_query"].to_numpy()[3:]
    low, high = stats.ttest_1samp(joules, 0).confidence_interval(0.95)
    mean, reach = swept.means["joules_per_query", "joules_per_query_ci95"].row(1)
    assert (mean - reach, mean + reach) == pytest.approx((low, high))
    assert reach > 0


def test_the_report_finds_what_changed_and_what_did_not(swept, out):
    text = words_of(out / "report.html")
    assert "Median latency: “=code, fleets.*.phones=3” goes from" in text
    assert "Queries failed: no clear change with link.round_trip." in text
    (points,) = figures_of(out / "report.html")["Median latency"]["data"]
    assert points["y"] == swept.means["latency_p50_s"].to_list()


def test_its_tables_are_stored_with_names_as_text(swept, out):
    assert pl.read_csv(out / "runs.csv")["fleet"].to_list() == ["'=code"] * 6
    assert json.loads((out / "summary.json").read_text())["means"] == swept.means.to_dicts()


def test_it_resumes_with_only_the_missing_run(scenario, swept, out, tmp_path):
    copy = shutil.copytree(out, tmp_path / "out")
    next((copy / "runs").iterdir()).unlink()
    resumed = run_sweep(scenario, AXES, copy, replications=3)
    assert (swept.reused, resumed.reused) == (0, 5)
    assert (copy / "runs.csv").read_bytes() == (out / "runs.csv").read_bytes()


def test_a_changed_setting_or_file_is_run_again(scenario, city, tmp_path):
    walk = shutil.copy(city.walks[0], tmp_path / "walk.gpx")

    def reused(*overrides):
        overrides = [f"traces={walk}", *overrides]
        return run_sweep(scenario, {"phones": [1]}, tmp_path / "out", 1, overrides).reused

    assert [reused(), reused(), reused("title=Another"), reused("link=lte")] == [0, 1, 1, 0]
    shutil.copy(city.walks[1], walk)
    assert reused() == 0


def test_one_replication_and_no_queries_give_no_intervals(scenario, tmp_path):
    swept = run_sweep(scenario, {"duration": ["1 ms"]}, tmp_path / "out", replications=1)
    assert swept.means["top1", "joules_total_ci95"].row(0) == (None, None)
    assert "there are no intervals" in words_of(tmp_path / "out" / "report.html")


@pytest.mark.parametrize(
    ("vary", "replications", "message"),
    [
        (["phones=1,2,0"], 1, "--vary phones=0: fleets.0.phones"),
        (["phnes=1"], 1, "Did you mean 'phones'"),
        (["codec=boost,bost"], 1, "no codec 'bost'"),
        (["phones=1,000,2,000"], 1, "given twice"),
        (["phones=1", "phones=2"], 1, "varied twice"),
        (["phones"], 1, "KEY=A,B,C"),
        (["phones="], 1, "give its values"),
        (["link={base: 3g"], 1, "not YAML"),
        (["seed=1,2"], 1, "--replications"),
        (["Seed=1,2"], 1, "--replications"),
        ([], 1, "a key to vary"),
        (["phones=1"], 0, "1 or more"),
        (["phones=1,2"], 10**9, "the limit is 10,000"),
        (["phones=1000000"], 100, "queries, and the limit"),
        ([f"{key}=1,2,3,4,5,6,7,8,9,10,11" for key in "abc"], 1, "1,331 variants"),
    ],
)
def test_a_mistake_is_refused_before_any_run(scenario, tmp_path, vary, replications, message):
    with pytest.raises(PlacebitsError, match=message):
        run_sweep(scenario, parse_axes(vary), tmp_path / "out", replications)
    assert not list(tmp_path.rglob("*.json"))


def test_values_keep_their_spelling_and_their_inner_commas():
    axes = parse_axes(["link = 3g, {base: lte, loss: 1%},", "name=0.10,off,'a, b'"])
    assert axes == {"link": ["3g", "{base: lte, loss: 1%}"], "name": ["0.10", "off", "'a, b'"]}


def test_it_leaves_a_folder_of_other_files_alone(scenario, tmp_path):
    (tmp_path / "runs.csv").write_text("mine")
    with pytest.raises(PlacebitsError, match="left alone"):
        run_sweep(scenario, AXES, tmp_path)
    assert (tmp_path / "runs.csv").read_text() == "mine"
