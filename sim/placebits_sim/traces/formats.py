"""The registry of trace formats, and the one way in to all of them."""

import codecs
import math
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from placebits_core.errors import PlacebitsError
from placebits_core.inputs.reading import one_line, read_file
from placebits_sim.traces import (
    cabs,
    delimited,
    fit,
    geojson,
    geolife,
    gpx,
    kml,
    nmea,
    norway,
    sumo,
    tcx,
)
from placebits_sim.traces.cleaning import LONGEST_PAUSE_S, clean
from placebits_sim.traces.trace import Recording, Trace, TraceError

HEAD_BYTES = 65_536
MAX_MOVERS = 100_000


class Format(NamedTuple):
    name: str
    signature: bytes  # a pattern in the file's head, since .log, .txt and .xml say nothing
    read: Callable[[Path], list[Recording]]


def _xml_root(tag: bytes) -> bytes:
    return rb"(?s)\A\s*+(?><\?.*?\?>\s*|<!--.*?-->\s*|<![^>]*>[\s\]>]*)*+<(\w+:)?%s[\s/>]" % tag


FORMATS = (
    Format("FIT", rb"(?s)\A[\x0c\x0e].{7}\.FIT", fit.read),
    Format("GPX", _xml_root(b"gpx"), gpx.read),
    Format("TCX", _xml_root(b"TrainingCenterDatabase"), tcx.read),
    Format("KML", _xml_root(b"kml"), kml.read),
    Format("SUMO FCD", _xml_root(b"fcd-export"), sumo.read),
    Format("GeoJSON", rb'\A\s*\{|"coordinates":', geojson.read),
    Format("NMEA", rb"\$[A-Z]{2}(RMC|GGA),", nmea.read),
    Format("GeoLife PLT", rb"(?i)\A\s*Geolife trajectory", geolife.read),
    Format("Norway HSDPA", rb"\A\s*\d{9,10}[ \t]+\d+[ \t]", norway.read),
    Format("cab trace", rb"\A\s*(-?\d+\.\d+[ \t]+){2}[01][ \t]+\d{9,10}\b", cabs.read),
    Format("CSV", rb"\A\s*+(?!<|\[\s*[\[{]|PK\x03|\x1f\x8b)", delimited.read),
)


def read_traces(
    path: Path, speed_m_per_s: float = 1.4, longest_pause_s: float = LONGEST_PAUSE_S
) -> list[Trace]:
    """A trace for each mover in a file of any known format.

    Points with no times are passed at `speed_m_per_s`. A pause in the recording that is longer
    than `longest_pause_s` is cut out; `math.inf` keeps them all.
    """
    if not (0 < speed_m_per_s < math.inf and longest_pause_s > 0):
        raise PlacebitsError("A trace's speed and its longest pause must be above zero.")
    try:
        recordings = _format_of(path).read(path)
        if len(recordings) > MAX_MOVERS:
            raise TraceError(f"it holds over {MAX_MOVERS:,} movers. Split it up.")
        traces = [
            trace
            for recording in recordings
            for trace in clean(recording, speed_m_per_s, longest_pause_s)
        ]
    except TraceError as error:
        raise PlacebitsError(f"{path}: {error}") from error
    if not traces:
        raise PlacebitsError(f"{path} holds no track or route with a position in it.")
    return _named(traces, path.stem)


def _format_of(path: Path) -> Format:
    head = read_file(path, HEAD_BYTES).removeprefix(codecs.BOM_UTF8)
    if not head.strip():
        raise TraceError("the file is empty.")
    for known in FORMATS:
        if re.search(known.signature, head):
            return known
    raise TraceError(
        f"this is none of: {', '.join(known.name for known in FORMATS)}. "
        "Unpack an archive, unless its name ends in .gz or .kmz, and save a workbook as CSV."
    )


def _named(traces: list[Trace], stem: str) -> list[Trace]:
    """The file's name, then the mover's if there are several, then a count if that repeats."""
    seen: Counter[str] = Counter()
    named = []
    for trace in traces:
        name = f"{stem}/{one_line(trace.name)}" if trace.name and len(traces) > 1 else stem
        seen[name] += 1
        named.append(replace(trace, name=name if seen[name] == 1 else f"{name}#{seen[name]}"))
    return named
