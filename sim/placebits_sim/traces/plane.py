"""Positions given as x and y, which are metres in some files and degrees in others."""

from dataclasses import replace

import numpy as np

from placebits_core.geography import LocalMap
from placebits_core.inputs.coordinates import impossible
from placebits_sim.traces.trace import Recording, TraceError

WIDEST_M = 2_000_000
# Between fixes nothing moves as little as this in metres, or as much in degrees (5 km).
STEP_BETWEEN_UNITS = 0.05


def from_plane(recordings: list[Recording]) -> list[Recording]:
    """Recordings with x for longitude and y for latitude. Metres are laid around 0,0 together."""
    paths = [np.column_stack([recording.lon, recording.lat]) for recording in recordings]
    paths = [path[~np.isnan(path).any(axis=1)] for path in paths]
    if not any(len(path) for path in paths):
        return []
    x, y = np.concatenate(paths).T
    if not (np.abs([x, y]).max() < 1e9 and max(np.ptp(x), np.ptp(y)) < WIDEST_M):
        raise TraceError(f"x and y span over {WIDEST_M // 1000:,} km. Give metres or degrees.")
    steps = np.concatenate([np.hypot(*np.diff(path, axis=0).T) for path in paths])
    strides = steps.any() and np.median(steps[steps > 0]) > STEP_BETWEEN_UNITS
    if not (strides or impossible(y, x).any()):
        return recordings
    middle_x, middle_y = (x.min() + x.max()) / 2, (y.min() + y.max()) / 2
    origin = LocalMap(0, 0)
    placed = []
    for recording in recordings:
        lat, lon = origin.to_degrees(recording.lon - middle_x, recording.lat - middle_y)
        placed.append(replace(recording, lat=lat, lon=lon, in_metres=True))
    return placed
