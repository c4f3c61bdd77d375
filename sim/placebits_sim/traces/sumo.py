"""SUMO floating car data, in metres or (with --fcd-output.geo) degrees: vehicles and persons."""

from collections import defaultdict
from pathlib import Path

from placebits_sim.traces.markup import elements
from placebits_sim.traces.plane import from_plane
from placebits_sim.traces.times import recording_of
from placebits_sim.traces.trace import Recording, TextPoint


def read(path: Path) -> list[Recording]:
    movers: defaultdict[tuple[str, str], list[TextPoint]] = defaultdict(list)
    for step in elements(path, "timestep"):
        for mover in step:
            if mover.tag in ("vehicle", "person"):
                point = step.get("time", ""), mover.get("y"), mover.get("x")
                movers[mover.tag, mover.get("id", "")].append(point)
    return from_plane([recording_of(name, points) for (_, name), points in movers.items()])
