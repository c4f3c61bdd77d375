"""A simulated fleet's queries, as a load test's schedule."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.geography import Fix
from placebits_core.inputs.listing import PhotoRecord
from placebits_edge.settings import PhoneSettings
from placebits_sim.loadtest.options import MAX_DURATION_S, MAX_RATE_QPS, LoadOptions
from placebits_sim.loadtest.schedule import Timetable
from placebits_sim.loadtest.workload import Shot
from placebits_sim.mobility.journeys import accuracy_m
from placebits_sim.simulation.results import Run

# A phone really makes each distinct query before the test, so there cannot be one for every row.
FIXES_KEPT = 10  # for each photo in each region, and fewer if that would pass POOL
POOL = 2000
NEVER_LEFT = ["no-coverage", "overtaken", "battery"]


class Replay(NamedTuple):
    shots: list[Shot]
    schedule: Timetable
    phone: PhoneSettings
    downloads: float  # for each query


def read_replay(photos: Sequence[PhotoRecord], options: LoadOptions) -> Replay:
    assert options.replay
    run = Run.load(options.replay)
    name = _fleet_name(run, options.fleet)
    duration_s = min(run.scenario.duration_s / options.speed, options.duration_s or float("inf"))
    every = run.queries.filter(fleet=name)
    rows = every.filter(
        pl.col("failure").is_in(NEVER_LEFT).not_().fill_null(True),
        pl.col("time_s") < duration_s * options.speed,
    ).sort("time_s")
    if rows.is_empty():
        raise PlacebitsError(f"Fleet {name!r} sends no query in that time. Replay more of it.")
    if duration_s > MAX_DURATION_S or rows.height / duration_s > MAX_RATE_QPS:
        raise PlacebitsError(
            f"A load test has at most {MAX_RATE_QPS:,} queries a second, for {MAX_DURATION_S:,} "
            "seconds. Change --speed."
        )
    alike = "photo", "region", "scored"
    fixes = min(max(POOL // rows.n_unique(alike), 1), FIXES_KEPT)
    keyed = rows.with_columns(draw=pl.int_range(pl.len()).over(alike) % fixes)
    kept = keyed.unique([*alike, "draw"], keep="first", maintain_order=True).with_row_index()
    numbers = keyed.join(kept, [*alike, "draw"], nulls_equal=True, maintain_order="left")["index"]
    schedule = Timetable(rows["time_s"].to_numpy() / options.speed, numbers.to_numpy(), duration_s)
    fleet, outcome = next(f for f in run.scenario.fleets if f.name == name), run.fleets[name]
    phone = PhoneSettings(options.codec or outcome.codec, send_position=fleet.send_position)
    downloads = min(outcome.codebook_downloads / every.height, 1)
    return Replay(_shots(kept, photos, accuracy_m(fleet)), schedule, phone, downloads)


def _fleet_name(run: Run, name: str) -> str:
    if not name and len(run.fleets) > 1:
        raise PlacebitsError(f"Choose the fleet to replay with --fleet: {', '.join(run.fleets)}.")
    if name and name not in run.fleets:
        raise unknown_name("fleet", name, run.fleets)
    return name or next(iter(run.fleets))


def _shots(rows: pl.DataFrame, photos: Sequence[PhotoRecord], stated_m: float) -> list[Shot]:
    named, shots = {photo.name: photo for photo in photos}, []
    for name, lat, lon, scored in rows.select("photo", "fix_lat", "fix_lon", "scored").rows():
        if name not in named:
            raise PlacebitsError(
                f"The simulation sent {name}, which is not among the queries of --photos. "
                "Give the manifest that it used."
            )
        fix = None if lat is None else Fix(lat, lon, stated_m)
        shots.append(Shot(named[name], fix, bool(scored)))
    return shots
