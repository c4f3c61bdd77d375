"""GPX 1.0 and 1.1. A track is a mover; routes stand in where a file has no track."""

from pathlib import Path

from placebits_sim.traces.markup import elements, text_of
from placebits_sim.traces.times import recording_of
from placebits_sim.traces.trace import Recording, TextPoint


def read(path: Path) -> list[Recording]:
    found: dict[str, list[Recording]] = {"trk": [], "rte": []}
    points: list[TextPoint] = []
    for element in elements(path, "trkpt", "rtept", *found):
        if element.tag not in found:
            points.append((text_of(element, "time"), element.get("lat"), element.get("lon")))
        elif points:
            times = [time for time, _, _ in points]
            if element.tag == "rte" and times != sorted(times):  # when each stop was first saved
                points = [("", lat, lon) for _, lat, lon in points]
            found[element.tag].append(recording_of(text_of(element, "name"), points))
            points = []
    return found["trk"] or found["rte"]
