"""Microsoft Research's GeoLife PLT files: one trajectory each, timed in GMT."""

from datetime import datetime
from pathlib import Path

from placebits_sim.traces.columns import read_columns
from placebits_sim.traces.trace import Recording

HEADER_LINES = 6
LAYOUT = "latitude,longitude,0,feet,days,YYYY-MM-DD,HH:MM:SS"


def read(path: Path) -> list[Recording]:
    return [Recording("", *read_columns(path, LAYOUT, _numbers, HEADER_LINES))]


def _numbers(line: str) -> tuple[float, float, float]:
    lat, lon, _, _, _, date, time = map(str.strip, line.split(","))
    return datetime.fromisoformat(f"{date}T{time}Z").timestamp(), float(lat), float(lon)
