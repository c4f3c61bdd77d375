"""Garmin's Training Center XML. An activity or a course is a mover, over all its laps."""

from pathlib import Path

from placebits_sim.traces.markup import elements, text_of
from placebits_sim.traces.times import recording_of
from placebits_sim.traces.trace import Recording, TextPoint

FIELDS = ("Time", "Position/LatitudeDegrees", "Position/LongitudeDegrees")


def read(path: Path) -> list[Recording]:
    recordings = []
    points: list[TextPoint] = []
    for element in elements(path, "Trackpoint", "Activity", "Course"):
        if element.tag == "Trackpoint":
            time, lat, lon = (text_of(element, field) for field in FIELDS)
            points.append((time, lat, lon))
        else:
            name = text_of(element, "Name") or text_of(element, "Id")
            recordings.append(recording_of(name, points))
            points = []
    return recordings
