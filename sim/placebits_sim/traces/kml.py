"""KML. A placemark's timed track is a mover; failing those, time-stamped points, then lines."""

import re
from itertools import zip_longest
from pathlib import Path
from xml.etree.ElementTree import Element

from placebits_sim.traces.markup import elements, text_of
from placebits_sim.traces.times import recording_of
from placebits_sim.traces.trace import Recording, TextPoint, TraceError

# People put spaces after the commas. A match starts only where a word does, or a long one with no
# comma would be scanned again from each of its letters.
PLACE = re.compile(r"(?<![^\s,])[^\s,]++(?:\s*+,\s*+[^\s,]*+)++")


def read(path: Path) -> list[Recording]:
    tracks, lines = [], []
    stamped: list[list[TextPoint]] = [[]]  # a list for each folder
    for element in elements(path, "Placemark", "Folder"):
        name, when = text_of(element, "name"), text_of(element, "TimeStamp/when")
        if element.tag == "Folder":
            stamped.append([])
        elif points := _track(element):
            tracks.append(recording_of(name, points))
        elif points := _coordinates(element, ".//LineString/coordinates", when=""):
            lines.append(recording_of(name, points))
        elif when:
            stamped[-1] += _coordinates(element, "Point/coordinates", when)
    # Exporters draw one journey in several ways at once, and also stamp just its start and end.
    longest_line = max((len(line.lat) for line in lines), default=0)
    journeys = [points for points in stamped if len(points) > max(1, longest_line / 2)]
    return tracks or [recording_of("", points) for points in journeys] or lines


def _track(placemark: Element) -> list[TextPoint]:
    times, coords = (
        [(child.text or "").strip() for child in placemark.iterfind(f".//Track/{tag}")]
        for tag in ("when", "coord")
    )
    if times and len(times) != len(coords):
        raise TraceError(f"a track has {len(times)} times for {len(coords)} positions.")
    return [
        _point(when, coord.split(maxsplit=2))
        for when, coord in zip_longest(times, coords, fillvalue="")
    ]


def _coordinates(placemark: Element, where: str, when: str) -> list[TextPoint]:
    text = " ".join(child.text or "" for child in placemark.iterfind(where))
    return [_point(when, "".join(place[0].split()).split(",")) for place in PLACE.finditer(text)]


def _point(when: str, numbers: list[str]) -> TextPoint:
    lon, lat, *_ = *numbers, "", ""
    return when, lat, lon
