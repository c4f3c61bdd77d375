"""Sightseers' walks: down one high street, stopping at its landmarks, and on to the next."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

import numpy as np
from gpxpy.gpx import GPX, GPXTrack, GPXTrackPoint, GPXTrackSegment
from numpy.random import Generator

from placebits_sim.city.plan import HALF_ROAD_M, SIDE_STREET_M, District, lat_lon_of

START = datetime(2025, 6, 1, 10, tzinfo=UTC)
LOG_INTERVAL_S = 5
PAUSE_S = 40, 160
SPEED_M_PER_S = 1.1, 1.5
PAVEMENT_M = HALF_ROAD_M + 2.5
CLEAR_OF_HOUSES_M = 60.0


def walk_gpx(rng: Generator, districts: list[District]) -> str:
    """A walk through these districts, in either direction."""
    stops = [stop for district in districts for stop in _stops(rng, district)][1:-1]
    if rng.random() < 0.5:
        stops.reverse()
    places, pauses_s = map(np.array, zip(*stops, strict=True))
    legs_s = abs(np.diff(places, prepend=places[0])) / rng.uniform(*SPEED_M_PER_S)
    arrivals_and_departures_s = np.column_stack([legs_s, pauses_s]).cumsum()
    times_s = np.arange(0, arrivals_and_departures_s[-1], LOG_INTERVAL_S)
    lat, lon = lat_lon_of(np.interp(times_s, arrivals_and_departures_s, places.repeat(2)).tolist())

    points = [
        GPXTrackPoint(round(north, 7), round(east, 7), time=START + timedelta(seconds=time_s))
        for north, east, time_s in np.column_stack([lat, lon, times_s]).tolist()
    ]
    gpx, track = GPX(), GPXTrack("A generated walk")
    gpx.creator = "placebits"
    track.segments.append(GPXTrackSegment(points))
    gpx.tracks.append(track)
    return gpx.to_xml()


def _stops(rng: Generator, district: District) -> Iterator[tuple[complex, float]]:
    """The corners of the way through a district, and how long the walker stays at each."""
    entrance, way_out = -SIDE_STREET_M / 2, district.length_m + SIDE_STREET_M / 2
    yield district.on_map(entrance, CLEAR_OF_HOUSES_M), 0
    yield district.on_map(entrance, PAVEMENT_M), 0
    for lot in district.lots:
        opposite = district.on_map(lot.x + rng.uniform(-8, 8), -lot.side * PAVEMENT_M)
        yield opposite, rng.uniform(*PAUSE_S)
    yield district.on_map(way_out, PAVEMENT_M), 0
    yield district.on_map(way_out, CLEAR_OF_HOUSES_M), 0
