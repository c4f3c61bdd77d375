"""Each thing that a scenario can ask for has its effect."""

import json
import subprocess

import polars as pl
import pytest
import yaml

from placebits_cloud.building.build import build_index
from placebits_cloud.building.options import BuildOptions
from placebits_core.errors import PlacebitsError
from placebits_sim.simulation.results import TABLES, Run
from placebits_sim.simulation.simulate import simulate
from tests.serving import PLACEBITS, cloud_server
from tests.sim.simulating import PLAIN_PHONE, fleet

ROAMING = {"walk": {"pause": "20 s", "roaming": "100%"}, "speed": "10 m/s"}


def failures(run):
    return {reason for reason, count in run.fleets["phones"].failures.items() if count}


@pytest.mark.parametrize("tables", ["parquet", "csv"])
def test_a_seed_gives_the_same_bytes_and_a_run_opens_again(scenario_of, tmp_path, tables):
    scenario = scenario_of(fleet("=1+1", link={"base": "3g", "loss": "5%"}), tables=tables)
    run = simulate(scenario, tmp_path / "one")
    simulate(scenario, tmp_path / "two")
    simulate(scenario.model_copy(update={"seed": 1}), tmp_path / "other")
    for name in TABLES:
        one, two = ((tmp_path / to / f"{name}.{tables}").read_bytes() for to in ("one", "two"))
        assert one == two
    again, other = Run.load(tmp_path / "one"), Run.load(tmp_path / "other")
    assert (again.scenario, again.fleets) == (run.scenario, run.fleets)
    assert all(getattr(again, name).equals(getattr(run, name)) for name in TABLES)
    assert not other.queries.equals(run.queries)


def test_the_command_prints_json_and_leaves_a_strangers_folder_alone(scenario_of, tmp_path):
    (tmp_path / "walk.yaml").write_text(yaml.safe_dump(scenario_of().written()))
    command = [PLACEBITS, "simulate", "walk.yaml", "--json", "--set", "phones=3"]
    printed = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout
    assert json.loads(printed)["fleets"]["phones"]["phones"] == 3
    assert (tmp_path / "walk.run" / "report.html").is_file()
    with pytest.raises(PlacebitsError, match="left alone"):
        simulate(scenario_of(), tmp_path)


def test_a_live_cloud_gives_the_same_run(scenario_of, index):
    scenario = scenario_of(fleet(), duration="3 min")
    with cloud_server(index.folder) as server:
        live = simulate(scenario, cloud=server.address)
        assert server.metric("queries_total") > 10
    assert live.queries.equals(simulate(scenario).queries)


def test_download_policies(run_of):
    policies = ["on-entry", "at-query", "prefetch", "at-start"]
    fleets = [
        fleet(policy, codebooks={"policy": policy}, walk={"roaming": 0}) for policy in policies
    ]
    run = run_of(*fleets)
    downloads = [run.fleets[policy].codebook_downloads for policy in policies]
    assert downloads == [10, 10, 20, 30]  # at the start, the city-wide one too
    waited = dict(run.queries.group_by("fleet").agg((pl.col("download_s") > 0).sum()).rows())
    assert (waited["on-entry"], waited["at-query"]) == (0, 10)


def test_a_small_cache_downloads_again_and_hysteresis_crosses_less(run_of):
    noisy = {"location": {"error": "150 m", "correlation": 0}, **ROAMING}
    run = run_of(
        fleet("roomy", **noisy),
        fleet("small", codebooks={"cache": "1 B"}, **noisy),
        fleet("sticky", codebooks={"cache": "1 B", "hysteresis": "300 m"}, **noisy),
    )
    roomy, small, sticky = (summary.codebook_downloads for summary in run.fleets.values())
    assert roomy <= 20 < sticky < small


def test_a_cold_start_downloads_the_model(run_of, index):
    run = run_of(
        fleet("warm", link="lte"), fleet("cold", link="lte", codebooks={"cold_start": True})
    )
    extra = (run.fleets["cold"].download_bytes - run.fleets["warm"].download_bytes) / 10
    assert 1 < extra / index.bootstrap_bytes("boost") < 1.06


def test_a_new_index_is_noticed_and_its_model_fetched(run_of, city, tmp_path):
    options = BuildOptions(codecs=["thc"], regions=1, seed=5)
    newer = build_index(city.manifest, tmp_path / "newer", options).index
    run = run_of(fleet(codec="thc", link="lte"), updates=[{"at": "3 min", "index": newer.folder}])
    caught_up = run.queries.filter(pl.col("downlink_bytes") > newer.bootstrap_bytes("thc"))
    assert caught_up.height == 10 and caught_up["time_s"].min() > 175
    assert not failures(run)


def test_without_a_fix_the_phone_uses_the_city_wide_codebook(run_of):
    queries = run_of(fleet(location={"gaps": {"every": "3 min", "lasting": "2 min"}})).queries
    done = queries.filter(status="completed")
    assert 0.1 < done["fix_lat"].is_null().mean() < 0.7
    assert (done["region"] == 0).equals(done["fix_lat"].is_null())


def test_locating_by_cell_is_coarse_and_saves_the_gps(run_of):
    run = run_of(fleet(location={"source": "cell"}))
    assert run.queries["fix_lat"].n_unique() < 7
    assert run.fleets["phones"].joules_by_part["gps"] == 0


def test_connections_thumbnails_and_refinement_cost_what_they_should(run_of):
    run = run_of(
        *(fleet(kind, calls={"connection": kind}) for kind in ("stream", "warm", "new")),
        fleet("thumbnails", thumbnails=True),
        fleet("refined", refine="300 B", send_position=False),
    )
    stream, warm, new, thumbnails, refined = run.fleets.values()
    assert stream.uplink_bytes < warm.uplink_bytes < new.uplink_bytes / 3
    assert new.seconds_by_stage["connect"] > 3 * 0.3 > warm.seconds_by_stage["connect"]
    assert thumbnails.downlink_bytes > warm.downlink_bytes + 2000 * warm.queries_completed
    assert refined.mean_bits > warm.mean_bits
    assert refined.seconds_by_stage["uplink"] > warm.seconds_by_stage["uplink"]


SPELL = [{"at": "2 min", "lasting": "4 min"}]


@pytest.mark.parametrize(
    ("reason", "keys", "cloud"),
    [
        ("cloud-down", {}, {"outages": SPELL}),
        ("no-coverage", {"link": {"base": "3g", "outages": SPELL}}, {}),
        ("overloaded", {}, {"workers": 1, "queue": 0, "search": "8 s"}),
        ("deadline", {}, {"workers": 100, "search": "31 s"}),
        ("overtaken", {"workload": {"kind": "video"}}, {}),
        ("battery", {"query_interval": "5 s", "device": PLAIN_PHONE | {"battery": "3 mAh"}}, {}),
    ],
)
def test_a_failure_has_its_reason(run_of, reason, keys, cloud):
    assert failures(run_of(fleet(**keys), cloud=cloud)) == {reason}


def test_an_overloaded_run_ends_with_its_failures_counted(run_of):
    link = {"base": "3g", "uplink": "384 kbit/s", "cells": {"uplink": "384 kbit/s"}}
    run = run_of(fleet(phones=100, codec="jpeg", link=link, query_interval="2 s"), duration="3 min")
    summary = run.fleets["phones"]
    assert summary.failures["deadline"] > 0 and summary.queries_failed > summary.queries_completed
    cells = 6  # at most, under the tiny city
    assert summary.uplink_bytes < cells * 48_000 * (180 + 30)


def test_a_missing_stage_is_an_error_and_never_free(run_of):
    device = PLAIN_PHONE | {"stages": {"extract": {"fixed": "1 s"}}}
    with pytest.raises(PlacebitsError, match="no time for the stage 'quantise'"):
        run_of(fleet(device=device))


def test_photos_without_positions_are_all_scored(run_of, city, tmp_path):
    rows = pl.read_csv(city.manifest).drop("lat", "lon")
    rows.with_columns(path=f"{city.folder}/" + pl.col("path")).write_csv(tmp_path / "photos.csv")
    run = run_of(fleet(), photos=tmp_path / "photos.csv")
    assert run.fleets["phones"].scored_share == 1
    assert run.queries["photo"].n_unique() > 10 and run.queries["fix_lat"].is_null().all()


def test_photos_of_another_city_are_remarked_on(run_of, city, tmp_path):
    rows = pl.read_csv(city.manifest).with_columns(pl.col("lat") + 1)
    rows.with_columns(path=f"{city.folder}/" + pl.col("path")).write_csv(tmp_path / "photos.csv")
    assert "same city?" in run_of(photos=tmp_path / "photos.csv").notes[0]
    assert not run_of().notes


def test_norway_logs_replay_with_their_own_positions(run_of, shared_data):
    logs = sorted(shared_data.glob("links/norway_hsdpa/metro*/*.log"))[:3]
    link = {"base": "3g", "replay": {"downlink": logs, "own_positions": True}}
    run = run_of(fleet(link=link, relocate=True, codec="thc"), duration="30 min")
    assert run.queries["uplink_s"].max() > 10 > run.queries["uplink_s"].median() * 10  # tunnels
    assert run.phones["handovers"].min() > 5
