"""CSV with a header: a row for each fix, of one mover or several."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from placebits_core.arrays import Floats
from placebits_core.inputs.coordinates import POSITION_HEADINGS, read_positions
from placebits_core.inputs.reading import folded
from placebits_core.inputs.tables import NO_VALUE, Headings, Table, heading_key, read_table
from placebits_sim.traces.plane import from_plane
from placebits_sim.traces.times import TimeError, seconds_of
from placebits_sim.traces.trace import Recording, TraceError

MOVERS = ["mover", "phone", "device", "vehicle", "veh", "taxi", "cab", "bus", "car", "user"]
MOVERS += ["person", "agent", "node", "track", "trace", "trajectory", "traj", "trip"]
UNITS = {"ms": 1e-3, "millis": 1e-3, "milliseconds": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
UNITS |= {"microseconds": 1e-6, "nanoseconds": 1e-9, "min": 60, "minutes": 60, "hours": 3600}
UNITS |= {"h": 3600}
HEADINGS: Headings = {
    **POSITION_HEADINGS,
    "x": ("x", "xm", "easting", "vehiclex"),
    "y": ("y", "ym", "northing", "vehicley"),
    "time": (
        *("timestamp", "datetime", "time", "times", "timeutc", "utctime", "timestamputc", "utc"),
        *("datetimeutc", "gpstime", "localtime", "recordedat", "recordedattime", "timesteptime"),
        *("unixtime", "epoch", "epochs", "timestamps", "seconds", "elapsed", "elapseds", "t", "ts"),
        *(name + unit for name in ("time", "timestamp", "epoch", "elapsed", "t") for unit in UNITS),
        *("sec", "secs", "secondselapsed", "elapsedtime", "createdat"),
    ),
    "date": ("date", "utcdate", "localdate"),
    "mover": (*(f"{mover}id" for mover in MOVERS), *MOVERS, "trackfid", "uid", "mmsi"),
    "id": ("id", "name"),
}
HHMMSS = re.compile(r"([01]\d|2[0-3])([0-5]\d){2}")


def read(path: Path) -> list[Recording]:
    table = read_table(path, HEADINGS, required=[["lat", "lon"], ["x", "y"]])
    in_degrees = {"lat", "lon"} <= table.cells.keys()
    lat, lon = read_positions(table) if in_degrees else (table.numbers("y"), table.numbers("x"))
    rows = Recording("", _times(table), lat, lon)
    recordings = by_mover(rows, table.labels("mover"), table.labels("id"))
    if not recordings[-1].name:
        _check_one_mover(table, rows.time_s)
    return recordings if in_degrees else from_plane(recordings)


def by_mover(rows: Recording, movers: list[str], ids: list[str]) -> list[Recording]:
    """Rows split by their movers, or else by their ids, unless those just tell rows apart."""
    if not any(movers) and ids.count("") < len(ids) / 2 and len(set(ids)) < 0.8 * len(ids):
        movers = ids
    groups = defaultdict(list)
    name = ""
    for row, mover in enumerate(movers):
        name = mover or name  # a spreadsheet's merged cell is saved in its first row only
        groups[name].append(row)
    columns = np.array([rows.time_s, rows.lat, rows.lon])
    return [Recording(name, *columns[:, at]) for name, at in groups.items()]


def _check_one_mover(table: Table, time_s: Floats) -> None:
    if len(np.unique(time_s, equal_nan=False)) < 0.7 * len(time_s):
        for heading in table.others:
            if re.search(r"(id|name|number)$", heading_key(heading)):
                raise TraceError(
                    f"many rows share a time. If {heading!r} tells movers apart, rename it "
                    "'mover'. If not, delete that column."
                )


def _check_untimed(table: Table) -> None:
    """Times under a heading that we do not know must not give way to the stated speed unsaid."""
    for heading, sample in table.others.items():
        is_named_so = re.search("time|elapsed|^(second|minute|hour)(s|$)", heading_key(heading))
        if is_named_so or re.search(r"\d:\d\d|^\s*1\d{9}(\d{3})?\b", sample):
            raise TraceError(
                f"if {heading!r} holds the times, rename it 'time'. If not, delete it."
            )


def _check_whole_times(table: Table) -> None:
    """Seconds alone would start again every minute."""
    for heading in table.others:
        if heading_key(heading) in ("min", "mins", "minute", "minutes"):
            raise TraceError(
                f"the times are split over {heading!r} and {table.headings['time']!r}. Join them "
                "in one column 'time', as in 13:05:00."
            )


def _times(table: Table) -> Floats:
    heading = table.headings.get("time", "")
    if not heading:
        _check_untimed(table)
    elif heading_key(heading) in ("sec", "secs"):
        _check_whole_times(table)
    texts, unit_s = table.text("time" if heading else "date"), _unit_s(heading)
    is_dated = {"date", "time"} <= table.cells.keys()
    if heading and not unit_s:
        texts = _with_colons(texts, is_dated)
    if is_dated:
        texts = list(map(_on_date, table.text("date"), texts))
    try:
        return seconds_of(texts, unit_s)
    except TimeError as error:
        raise table.error(error.row, str(error)) from error


def _with_colons(times: list[str], is_dated: bool) -> list[str]:
    """A logger writes 09:00:05 as 090005, and a spreadsheet then drops the zero.

    A column of only small numbers counts seconds, even beside a date.
    """
    width = 6 if is_dated and max(map(len, times)) >= len("90005") else 0
    if not all(HHMMSS.fullmatch(t.zfill(width)) for t in times if t.lower() not in NO_VALUE):
        return times
    clocks = (time.zfill(width) if time.isdigit() else "" for time in times)
    return [clock and f"{clock[:2]}:{clock[2:4]}:{clock[4:]}" for clock in clocks]


def _on_date(date: str, time: str) -> str:
    is_clock = re.match(r"\d\d?:", time)
    return f"{date.removesuffix(' 00:00:00')} {time}".strip() if is_clock else time


def _unit_s(heading: str) -> float | None:
    """The unit that a heading such as 'time_ms', 'timeMs' or 'time (min)' states."""
    unit = re.search(r"(?:[\W_]|time|stamp|epoch|elapsed|^t)+([^\W_]+)\W*$", folded(heading)[-40:])
    return UNITS.get(unit[1]) if unit else None
