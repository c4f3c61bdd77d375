"""Whole runs, against answers that are known some other way."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from placebits_cloud.cloud import Cloud
from placebits_core.geography import Fix
from placebits_core.inputs.collection import read_queries
from placebits_core.vision.description import Description
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import drive
from placebits_sim.evaluation import asking
from placebits_sim.evaluation.evaluate import evaluate_index
from placebits_sim.in_process import InstalledModels
from placebits_sim.network.shared_link import SharedLink
from placebits_sim.simulation.results import PARTS, STAGES
from placebits_sim.simulation.simulate import simulate
from tests.sim.simulating import INSTANT, PLAIN_PHONE, fleet

LONE_QUERY = {
    "phones": 1,
    "query_interval": "1 h",
    "workload": {"kind": "periodic", "first": "100 s"},
    "location": {"error": 0},
    "walk": {"pause": "1000 h"},
}


def test_one_query_matches_a_hand_calculation(run_of, index, city):
    link = {"base": "3g", "uplink": "384 kbit/s", "downlink": "800 kbit/s", "round_trip": "200 ms"}
    keys = {"link": link, "calls": {"tls": False}, **LONE_QUERY}
    keys["workload"] = keys["workload"] | {"viewfinder": "2 s"}
    run = run_of(fleet(**keys), duration="200 s", cloud={"search": "50 ms"})
    row = run.queries.row(0, named=True)
    photo = next(photo for photo in read_queries(city.manifest) if photo.name == row["photo"])
    cloud = Cloud(index)
    phone = Phone(PhoneSettings("boost"), InstalledModels(cloud))
    real = drive(
        phone.identify(Description(photo.path), Fix(photo.lat, photo.lon, 0)), cloud.respond
    )

    # The codebook came as the app opened, so the connection is warm and the radio idle again.
    up = real.query.ByteSize() + len("/placebits.v1.CloudService/Search") + 57 + 52
    down = real.response.ByteSize() + 64 + 52
    on_air_s = up / 48_000 + down / 100_000
    assert row["latency_s"] == pytest.approx(1.5 + 2 + on_air_s + 0.2 + 0.05, rel=1e-9)
    radio_j = 2 * 0.53 + 0.7 * (on_air_s + 0.2 + 0.05) + 5 * 0.7 + 12 * 0.35
    assert row["joules"] == pytest.approx(2 * 1 + 1.5 * 0.4 + radio_j, rel=1e-6)
    assert (row["uplink_bytes"], row["downlink_bytes"]) == (up + 52, down + 52)
    assert (row["bits"], row["answer"]) == (real.bits, real.response.matches[0].landmark)
    added_j = run.fleets["phones"].joules_per_query
    assert run.fleets["phones"].joules_total == pytest.approx(200 * 0.71 + added_j)
    before_j, after_j = np.interp([99, 130], run.energy["time_s"], run.energy["joules"])
    assert after_j - before_j == pytest.approx(31 * 0.71 + row["joules"], rel=1e-5)


def test_cpu_time_follows_pixels_clock_and_share(run_of):
    device = PLAIN_PHONE | {"clock": "1.5 GHz", "cpu_share": "50%"}
    device["stages"] = {"compress": {"per_megapixel": "3 s"}}
    run = run_of(fleet(codec="jpeg", device=device, **LONE_QUERY))
    busy_s = 3 * 0.480 * 0.360 / 1.5
    assert run.queries["compute_s"].item() == pytest.approx(2 * busy_s)
    assert run.phones["cpu_j"].item() == pytest.approx(0.7 * busy_s)


def test_queueing_matches_m_m_c(run_of):
    servers, offered = 3, 2.0
    busy = offered**servers / math.factorial(servers) / (1 - offered / servers)
    waits = busy / (busy + sum(offered**k / math.factorial(k) for k in range(servers)))  # Erlang C
    cloud = {"workers": servers, "search": "100 ms", "download": 0, "variation": "100%"}
    crowd = fleet(phones=1000, codec="region-only", link=INSTANT, query_interval="50 s")
    run = run_of(crowd, cloud=cloud, duration="40 min")
    queue_s = run.queries.filter(status="completed")["queue_s"]
    print(
        f"{queue_s.mean():.4f} s against {waits * 0.1:.4f}; {(queue_s > 0).mean():.3f}, {waits:.3f}"
    )
    assert queue_s.mean() == pytest.approx(waits * 0.1 / (servers - offered), rel=0.1)
    assert (queue_s > 0).mean() == pytest.approx(waits, rel=0.05)


@pytest.mark.parametrize("narrow", ["cell", "cloud"])
def test_a_narrow_link_is_shared_equally_and_distance_does_not_occupy_it(run_of, narrow):
    link, cloud = INSTANT | {"round_trip": "2 s", "cells": {"spacing": "100 km"}}, {}
    if narrow == "cell":
        link["cells"]["uplink"] = "2 kB/s"
    else:
        cloud["link_in"] = "2 kB/s"
    together = fleet(**LONE_QUERY | {"phones": 20, "codec": "region-only", "link": link})
    queries = run_of(together, cloud=cloud).queries
    each_s = (queries["uplink_bytes"].mean() - 52) / 2000
    assert queries["uplink_s"].to_list() == pytest.approx([20 * each_s + 1] * 20)


def test_packets_that_slip_by_get_the_times_that_sharing_gives(run_of, monkeypatch):
    busy = fleet(phones=200, query_interval="20 s")
    quick = run_of(busy, duration="3 min").queries
    made = SharedLink.__init__

    def never_slipping(link, *arguments):
        made(link, *arguments)
        link.slip_bytes = 0

    monkeypatch.setattr(SharedLink, "__init__", never_slipping)
    shared = run_of(busy, duration="3 min").queries
    apart_s = (quick["latency_s"] - shared["latency_s"]).abs()
    assert (apart_s < 1e-6).mean() > 0.99 and apart_s.max() < 1500 / 96_000  # one packet's time


def test_accuracy_is_evaluates_on_the_same_photos_and_fixes(run_of, index, city, monkeypatch):
    codecs = [index.codec(), "boost", "thc"]
    run = run_of(*(fleet(codec, codec=codec, phones=20) for codec in codecs), duration="5 min")
    scored = run.queries.filter("scored").with_columns(pl.col("fleet", "photo").cast(pl.String))
    for codec in codecs:
        own = scored.filter(fleet=codec)

        def same_fixes(query, *_, own=own):
            return [Fix(*at) for at in own.filter(photo=query.name)["fix_lat", "fix_lon"].rows()]

        monkeypatch.setattr(asking, "noisy_fixes", same_fixes)
        monkeypatch.setattr(
            "placebits_sim.evaluation.evaluate.in_parallel",
            lambda work, tasks, *_: map(work, tasks),
        )
        outcomes = evaluate_index(index, city.manifest, asking.EvaluationOptions([codec])).outcomes
        columns = ["photo", "fix_lat", "fix_lon", "bits", "answer", "unknown", "right"]
        assert sorted(outcomes.filter(codec=codec)[columns].rows()) == sorted(own[columns].rows())
        top1 = dict(outcomes.group_by("codec").agg(pl.mean("right")).rows())
        summary = run.fleets[codec]
        assert own.height > 50
        assert (summary.top1, summary.top1_gps, summary.top1_region_only) == pytest.approx(
            (top1[codec], top1["gps"], top1["region-only"])
        )


def test_memoising_changes_nothing(scenario_of):
    refined, long = fleet("refined", codec="", refine="200 B"), fleet("long", codec="thc")
    scenario = scenario_of(fleet(), refined, long, duration="5 min")
    kept, afresh = (simulate(scenario, parallel=False, memoise=on) for on in (True, False))
    assert kept.queries.equals(afresh.queries) and kept.fleets == afresh.fleets


def test_splitting_a_fleet_in_halves_changes_nothing(run_of):
    keys = {"link": {"base": "3g", "loss": "2%", "cells": {"uplink": "20 kbit/s"}}, "codec": "thc"}
    world = {"world": "shared", "cloud": {"workers": 1, "search": "1 s", "variation": 1}}
    whole = run_of(fleet(phones=40, **keys), **world).queries
    halves = run_of(fleet("a", phones=20, **keys), fleet("b", phones=20, **keys), **world).queries
    assert whole["queue_s"].max() > 1
    assert whole.drop("fleet", "phone").equals(halves.drop("fleet", "phone"))


def test_separate_fleets_have_the_same_draws_and_do_not_meet(run_of):
    slow = {"workers": 1, "search": "2 s"}
    alone = run_of(fleet("a"), cloud=slow).queries
    beside = run_of(fleet("b", codec="thc"), fleet("a"), cloud=slow).queries
    assert beside.filter(fleet="a").equals(alone)
    same = ["phone", "time_s", "photo", "fix_lat"]
    assert beside.filter(fleet="b")[same].equals(alone[same])


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 99),
    battery_mah=st.sampled_from([0.5, 8, 20, 1000]),
    link=st.sampled_from(["3g", "edge", "lte", "wifi"]),
    trouble=st.sampled_from(
        [
            {},
            {"loss": "30%"},
            {"gaps": {"every": "40 s", "lasting": "20 s"}},
            {"cells": {"uplink": "1 kB/s", "downlink": "2 kB/s"}},
            {"radio": "energybox-3g"},
        ]
    ),
    keys=st.fixed_dictionaries(
        {
            "codec": st.sampled_from(["boost", "thc", "gps"]),
            "query_interval": st.sampled_from(["10 s", "60 s"]),
            "workload": st.sampled_from(["poisson", "bursts", "video"]).map(lambda k: {"kind": k}),
            "calls": st.sampled_from([{}, {"deadline": "2 s"}, {"connection": "new"}]),
            "codebooks": st.sampled_from([{}, {"cold_start": True}, {"policy": "prefetch"}]),
        }
    ),
    cloud=st.sampled_from([{}, {"workers": 1, "queue": 1, "search": "3 s", "link_out": "9 kB/s"}]),
)
def test_energy_time_and_queries_are_conserved(
    run_of, seed, battery_mah, link, trouble, keys, cloud
):
    device = PLAIN_PHONE | {"battery": f"{battery_mah} mAh"}
    own = fleet(phones=5, device=device, link={"base": link, **trouble}, **keys)
    run = run_of(own, seed=seed, cloud=cloud, duration="3 min")
    phones, summary, capacity_j = run.phones, run.fleets["phones"], battery_mah * 14.4
    parts_j = phones[[f"{part}_j" for part in PARTS]].to_numpy()
    drop_j = (1 - phones["battery_pct"].to_numpy() / 100) * capacity_j
    assert parts_j.min() >= 0 and parts_j.sum(axis=1) == pytest.approx(drop_j)
    assert (phones["on_s"] < 180).equals(phones["emptied"])
    assert (phones["battery_pct"] < 1e-6).equals(phones["emptied"])
    curves_j = run.energy["joules"].to_numpy().reshape(5, -1)
    assert np.diff(curves_j).min() > -1e-4 and curves_j[:, -1] == pytest.approx(drop_j, rel=1e-5)

    ended = summary.queries_completed + summary.queries_failed + summary.queries_in_flight
    assert ended == run.queries.height
    assert sum(summary.failures.values()) == summary.queries_failed
    done = run.queries.filter(status="completed")
    stages_s = done[[f"{stage}_s" for stage in STAGES]].to_numpy()
    assert stages_s.min(initial=0) > -1e-6
    assert stages_s.sum(axis=1) == pytest.approx(done["latency_s"].to_numpy(), rel=1e-5)
    assert (done["time_s"] + done["latency_s"] <= 180).all()
    if keys["workload"]["kind"] == "video" and not phones["emptied"].any():
        frames = 5 * 50 * 180 / int(keys["query_interval"].split()[0])
        assert frames - 5 * 50 <= ended <= frames


def test_an_idle_battery_empties_on_time(run_of):
    quiet = fleet(query_interval="1000 h", device=PLAIN_PHONE | {"battery": "10 mAh"}, link=INSTANT)
    phones = run_of(quiet | {"charge": "50%"}).phones
    assert phones["on_s"].to_list() == pytest.approx([72 / 0.71] * 10)
