"""Reading traces."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gpxpy
import numpy as np
import polars as pl

from benchmarks.inputs import Inputs
from benchmarks.rows import Row
from benchmarks.timing import side_by_side
from placebits_sim.traces import read_traces

POINTS_A_MOVER = 1000
STEP_DEGREES = 1e-5  # about a metre
START_DEGREES = np.array([[45.75], [21.23]])


def rows(inputs: Inputs) -> Iterator[Row]:
    for suffix, write, peer, parse, sizes in (
        ("GPX", _write_gpx, "gpxpy", _parse_gpx, (1000, 30_000)),
        ("CSV", pl.DataFrame.write_csv, "polars, with no cleaning", _parse_csv, (1000, 300_000)),
    ):
        for points in sizes:
            write(_walks(points), path := inputs.folder / f"walks.{suffix.lower()}")
            ours_s, peer_s = side_by_side(partial(read_traces, path), partial(parse, path))
            yield Row(f"`read_traces`, {points:,} points of {suffix}", ours_s, peer, peer_s)


def _walks(points: int) -> pl.DataFrame:
    steps = np.random.default_rng(0).normal(0, STEP_DEGREES, (2, points))
    lat, lon = (steps.cumsum(axis=1) + START_DEGREES).round(7)
    times = np.datetime64("2024-03-15T12:00:00") + np.arange(points)
    return pl.DataFrame(
        {
            "id": np.arange(points) // POINTS_A_MOVER,
            "time": np.datetime_as_string(times, timezone="UTC"),
            "lat": lat,
            "lon": lon,
        }
    )


def _write_gpx(walks: pl.DataFrame, path: Path) -> None:
    point = pl.format('<trkpt lat="{}" lon="{}"><time>{}</time></trkpt>', "lat", "lon", "time")
    segments = walks.group_by("id", maintain_order=True).agg(points=point.str.join("\n"))["points"]
    tracks = "".join(f"<trk><trkseg>{points}</trkseg></trk>" for points in segments)
    path.write_text(f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">{tracks}</gpx>')


def _parse_gpx(path: Path) -> object:
    return gpxpy.parse(path.read_text())


def _parse_csv(path: Path) -> object:
    return pl.read_csv(path, try_parse_dates=True).partition_by("id")
