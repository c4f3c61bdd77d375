"""NMEA 0183 logs: the RMC and GGA sentences of any satellite system."""

import re
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np

from placebits_core.arrays import Floats
from placebits_core.inputs.reading import read_values
from placebits_sim.traces.times import DAY_S
from placebits_sim.traces.trace import Point, Recording

# Picked out of the bytes, since loggers put their own stamps and binary messages in between.
SENTENCE = re.compile(rb"\$[A-Z]{2}(?:RMC|GGA),[\w,.+\- ]{0,200}(?:\*[0-9A-Fa-f]{2})?")
UNDATED = date(1970, 1, 1)


def read(path: Path) -> list[Recording]:
    points: list[Point] = []
    for text in SENTENCE.findall(read_values(path, b"$")):
        if point := _point(text.decode()):
            points.append(point)
    time_s, lat, lon = np.array(points, dtype=float).reshape(-1, 3).T
    time_s = _dated(time_s)
    # RMC and GGA both report each fix.
    again = np.diff([time_s, np.isnan(lat)], prepend=np.nan) == 0
    return [Recording("", *np.array([time_s, lat, lon])[:, ~again.all(axis=0)])]


def _point(text: str) -> Point | None:
    import pynmea2

    try:
        sentence = pynmea2.parse(text)
        # Without a checksum, only a sentence's length shows that it was cut short.
        if len(sentence.data) < 9:
            return None
        day = getattr(sentence, "datestamp", None) or UNDATED
        time_s = datetime.combine(day, sentence.timestamp, UTC).timestamp()
        has_fix = sentence.status == "A" if sentence.sentence_type == "RMC" else sentence.is_valid
        if has_fix and sentence.lat and sentence.lon:
            return time_s, sentence.latitude, sentence.longitude
        return time_s, None, None
    except (ValueError, TypeError):  # a serial line garbles a sentence now and then
        return None


def _dated(time_s: Floats) -> Floats:
    """GGA has no date, so it takes the one that puts it nearest to the last RMC's."""
    dated = np.flatnonzero(time_s > DAY_S)
    if not len(dated):
        return np.unwrap(time_s, period=DAY_S)
    last = np.searchsorted(dated, np.arange(len(time_s)), "right") - 1
    days: Floats = np.round((time_s[dated[last.clip(0)]] - time_s) / DAY_S)
    return np.round(time_s + days * DAY_S, 3)
