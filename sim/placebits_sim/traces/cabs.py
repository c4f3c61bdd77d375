"""The San Francisco cab traces (CRAWDAD epfl/mobility): a file for each cab."""

from pathlib import Path

from placebits_sim.traces.columns import read_columns
from placebits_sim.traces.trace import Recording

LAYOUT = "latitude longitude occupied unix_seconds"


def read(path: Path) -> list[Recording]:
    return [Recording("", *read_columns(path, LAYOUT, _numbers))]


def _numbers(line: str) -> tuple[float, float, float]:
    lat, lon, _, time_s = map(float, line.split())
    return time_s, lat, lon
