"""The Norway HSDPA commute logs (Riiser et al., MMSys 2013): a path and the downlink along it."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from placebits_core.arrays import Floats
from placebits_sim.traces.columns import read_columns
from placebits_sim.traces.times import LATEST_DATE_S
from placebits_sim.traces.trace import Recording

LAYOUT = "unix_seconds monotonic_ms latitude longitude bytes milliseconds"
CLOCKS_AGREE_S = 3


@dataclass(frozen=True, eq=False)
class NorwayLog:
    """A log's rows in order of time. Each row's `bytes` came in the `duration_s` up to its time."""

    time_s: Floats  # from 0 and strictly increasing, on the same clock as the log's trace
    lat: Floats  # NaN in a GPS outage
    lon: Floats
    bytes: Floats
    duration_s: Floats
    start_epoch_s: float


def read_norway_log(path: Path) -> NorwayLog:
    """The rows of one log, for replaying its link. `read_traces` gives its cleaned path."""
    columns = read_columns(path, LAYOUT, _numbers)
    # One published log runs backwards, and in another the monotonic clock is noise. So that clock
    # only orders the rows within a second, and time is the sum of the rows' own durations.
    _, in_order = np.unique(columns[:2], axis=1, return_index=True)
    unix_s, _, lat, lon, sizes, duration_ms = columns[:, in_order]
    duration_s = duration_ms / 1000
    rows_missing = np.diff(unix_s) > duration_s[1:] + CLOCKS_AGREE_S
    time_s = np.append(0, np.cumsum(np.where(rows_missing, np.diff(unix_s), duration_s[1:])))
    return NorwayLog(time_s, lat, lon, sizes, duration_s, float(unix_s[0]))


def read(path: Path) -> list[Recording]:
    log = read_norway_log(path)
    return [Recording("", log.start_epoch_s + log.time_s, log.lat, log.lon, holds_ends=True)]


def _numbers(line: str) -> tuple[float, ...]:
    unix_s, clock_ms, *position, size, duration_ms = map(float, line.split())
    lat, lon = position or (math.nan, math.nan)
    if not (size >= 0 and duration_ms > 0 and abs(unix_s) + size + duration_ms < LATEST_DATE_S):
        raise ValueError("not a possible row")
    return unix_s, clock_ms, lat, lon, size, duration_ms
