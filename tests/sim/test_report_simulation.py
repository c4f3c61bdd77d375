from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from placebits_core.geography import distance_m
from placebits_sim.report.simulation import parts, write_report
from placebits_sim.report.simulation.city_map import city_map
from placebits_sim.report.simulation.findings import effective_photos, findings
from placebits_sim.scenario import Scenario
from placebits_sim.simulation import results
from placebits_sim.simulation.simulate import simulate
from tests.reading import figures_of, words_of

DURATION_S = 1200


def run_of(city, index, *fleets, duration=f"{DURATION_S} s"):
    written = {"index": index.folder, "photos": city.manifest, "duration": duration}
    return simulate(Scenario.model_validate(written | {"fleets": fleets}))


@pytest.fixture(scope="module")
def run(city, index):
    cut_off = {"base": "3g", "outages": [{"at": "0 s", "lasting": "1 h"}]}
    return run_of(
        city,
        index,
        {"name": "slow", "phones": 20, "codec": "boost"},
        {"name": "quick", "phones": 20, "codec": "boost", "link": "wifi", "device": "pixel-7"},
        {"name": "<b>cut</b>", "phones": 5, "link": cut_off, "speed": "9 m/s"},
    )


@pytest.fixture(scope="module")
def figures(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    write_report(run, path)
    return figures_of(path)


@pytest.fixture
def reported(tmp_path):
    def report(run):
        write_report(run, tmp_path / "report.html")
        return words_of(tmp_path / "report.html"), figures_of(tmp_path / "report.html")

    return report


def line_of(figure, name):
    (line,) = (t for t in figure["data"] if t["name"] == name and "fill" not in t)
    return np.array(line["x"]), np.array(line["y"])


def test_every_stage_part_and_failure_has_words():
    assert tuple(parts.STAGES) == results.STAGES
    assert tuple(parts.ENERGY) == results.PARTS
    assert tuple(parts.FAILURES) == results.FAILURES


def test_findings_follow_the_figures(run, reported):
    fleets = {
        "slow": replace(run.fleets["slow"], latency_p50_s=4.2, joules_per_query=2, top1=0.5),
        "quick": replace(run.fleets["quick"], latency_p50_s=0.25, joules_per_query=9, top1=0.5),
    }
    text, _ = reported(replace(run, fleets=run.fleets | fleets))
    assert "The median answer takes 250 ms for “quick” and 4.2 s for “slow”." in text
    assert "A completed query costs 2 J for “slow” and 9 J for “quick”." in text
    assert "Top-1 accuracy is 50% for each of 2 fleets." in text
    assert "No query was completed by “<b>cut</b>”." in text
    assert "of failures are because there was no coverage" in text


def test_of_many_fleets_only_the_extremes_are_named(run):
    fleets = {f"f{n}": replace(run.fleets["slow"], latency_p50_s=(n + 3) % 8 + 1) for n in range(8)}
    headlines = [
        " ".join(found.headline.split()) for found in findings(replace(run, fleets=fleets))
    ]
    assert "The median answer takes from 1 s for “f5” to 8 s for “f4”." in headlines


def test_it_says_what_was_generated_mended_and_left_unscored(run, reported):
    assert "generated, not real" not in reported(replace(run, generated=False))[0]
    unscored = {"slow": replace(run.fleets["slow"], scored_share=0.1)}
    text, _ = reported(replace(run, generated=True, notes=["Cut a pause."], fleets=unscored))
    for phrase in ["generated, not real", "Cut a pause.", "Many queries are", "Share scored 10%"]:
        assert phrase in text


def test_repeating_a_photo_adds_no_evidence(run):
    queries = pl.DataFrame({"photo": ["a"] * 97 + ["b", "c", "d"], "scored": True})
    assert effective_photos(replace(run, queries=queries)) == 1
    assert effective_photos(replace(run, queries=queries.tail(4))) == 4


def test_throughput_and_failures_add_up_to_the_counts(run, figures):
    for name, title, count in [
        ("slow", "Completed queries", run.fleets["slow"].queries_completed),
        ("&lt;b&gt;cut&lt;/b&gt;", "Failed queries", run.fleets["<b>cut</b>"].queries_failed),
    ]:
        assert count > 0
        assert line_of(figures[title], name)[1].mean() * DURATION_S == pytest.approx(count)


def test_the_distribution_is_that_of_the_fleets_own_latencies(run, figures):
    latencies_s = run.queries.filter(fleet="quick")["latency_s"].drop_nulls().to_numpy()
    for seconds, share in zip(*line_of(figures["Distribution"], "quick"), strict=True):
        assert (latencies_s < seconds).mean() <= share + 1e-9
        assert (latencies_s <= seconds).mean() >= share - 1e-9


def test_stacks_add_up_to_latency_and_energy(run, figures):
    slow = run.fleets["slow"]
    for title, total in [
        ("Where the time goes", slow.latency_mean_s),
        ("What a query adds", slow.joules_per_query),
        ("The whole phone", slow.joules_total / 20),
    ]:
        assert sum(part["x"][0] for part in figures[title]["data"]) == pytest.approx(total, 1e-5)


def test_the_battery_ends_where_the_phones_do(run, figures):
    minutes, levels = line_of(figures["Battery over time"], "slow")
    assert minutes[-1] == DURATION_S / 60
    assert levels[-1] == pytest.approx(run.phones.filter(fleet="slow")["battery_pct"].mean())


def test_the_map_is_to_scale_and_draws_like_fleets_once(run, figures):
    last = figures[""]["frames"][-1]
    assert last["name"] == "0:20:00"
    assert [len(fleet["x"]) for fleet in last["data"]] == [20, 5]
    lat, lon = run.paths.filter(fleet="slow", time_s=DURATION_S)["lat", "lon"].to_numpy().T
    x, y = (np.array(last["data"][0][key]) for key in "xy")
    apart_m = distance_m(lat, lon, lat[:1], lon[:1])
    assert np.hypot(x - x[0], y - y[0]) == pytest.approx(apart_m, abs=1.5)


def test_the_map_opens_on_the_city_however_far_a_phone_goes(run):
    strayed = run.paths.with_columns(pl.col("lat") + (pl.col("phone") == 0))
    south, north = city_map(replace(run, paths=strayed)).layout["yaxis"]["range"]
    assert north - south < 5000


def test_without_positions_there_is_no_map(run, reported):
    nowhere = run.photos.with_columns(lat=None, lon=None)
    _, figures = reported(replace(run, photos=nowhere, paths=run.paths.clear()))
    assert "" not in figures
    assert "Distribution" in figures


def test_a_run_with_no_queries_has_a_report(city, index, reported):
    text, figures = reported(run_of(city, index, {"name": "a", "phones": 1}, duration="1 ms"))
    assert "1 phone completed 0 queries, and 0 failed. None was scored" in text
    assert "Distribution" not in figures
