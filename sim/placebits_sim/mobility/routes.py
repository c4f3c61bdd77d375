"""Where phones are at any time: walking between sights, or following recorded traces."""

import logging
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Self

import numpy as np

from placebits_core.arrays import Bools, Floats, Ints
from placebits_core.errors import PlacebitsError
from placebits_core.geography import LocalMap, degrees_of, points_of
from placebits_sim.mobility.cities import CityMaps
from placebits_sim.mobility.draws import Draws, Places
from placebits_sim.mobility.sights import NEAR_M, Sights, middle_of, places_on
from placebits_sim.scenario import Fleet
from placebits_sim.traces import Trace, read_traces

REPAIRS_SHOWN = 3

log = logging.getLogger("placebits")


@dataclass(frozen=True, eq=False)
class Paths:
    """Paths laid end to end on one clock, so that one interpolation serves every phone."""

    clock_s: Floats
    places: Places
    starts_s: Floats  # of each path on that clock
    lengths_s: Floats
    blind_s: Floats = field(default_factory=lambda: np.empty(0))  # GPS is lost, found, lost...

    @classmethod
    def of(cls, times_s: list[Floats], places: list[Places]) -> Self:
        lengths_s = np.array([path[-1] for path in times_s])
        starts_s = np.cumulative_sum(lengths_s + 1, include_initial=True)[:-1]
        clock_s = np.concatenate(times_s) + starts_s.repeat([len(path) for path in times_s])
        return cls(clock_s, np.concatenate(places), starts_s, lengths_s)


@dataclass(frozen=True, eq=False)
class Routes:
    """Some phones on their paths. `rows` count those phones, and broadcast with `times_s`."""

    paths: Paths
    chosen: Ints
    offsets_s: Floats
    end: str

    @property
    def leave_s(self) -> Floats:
        left_s = self.paths.lengths_s[self.chosen] - self.offsets_s
        return left_s if self.end == "leave" else np.full(len(left_s), np.inf)

    def at(self, rows: Ints, times_s: Floats) -> Places:
        return np.interp(self._clock_s(rows, times_s), self.paths.clock_s, self.paths.places)

    def blind(self, rows: Ints, times_s: Floats) -> Bools:
        """Whether the recording had no fix."""
        if not len(self.paths.blind_s):
            return np.zeros(np.broadcast(rows, times_s).shape, bool)
        return np.equal(self.paths.blind_s.searchsorted(self._clock_s(rows, times_s)) % 2, 1)

    def _clock_s(self, rows: Ints, times_s: Floats) -> Floats:
        path = self.chosen[rows]
        along_s, length_s = times_s + self.offsets_s[rows], self.paths.lengths_s[path]
        if self.end == "turn-back":
            along_s = length_s - abs(along_s % np.maximum(2 * length_s, 1e-9) - length_s)
        return self.paths.starts_s[path] + np.clip(along_s, 0, length_s)


def walks(fleet: Fleet, sights: Sights, draws: Draws, until_s: float) -> Routes:
    """Each phone stays a while at a sight, then walks straight to another, usually a near one."""
    neighbours, phones = sights.neighbours(fleet.walk.choices), len(draws.phones)
    sight = (draws.uniform("first sight")[:, 0] * len(sights.places)).astype(int)
    arrival_s, times_s, places = np.zeros(phones), [], []
    for leg in count():
        departure_s = arrival_s + draws.exponential("pause", fleet.walk.pause_s, first=leg)[:, 0]
        times_s += [arrival_s, departure_s]
        places += [sights.places[sight]] * 2
        if departure_s.min() > until_s:
            break
        choice = draws.uniform("next sight", first=leg)[:, 0] * neighbours.shape[1]
        anywhere = sights.any_in_city(sight, draws.uniform("far sight", first=leg)[:, 0])
        roams = draws.uniform("roaming", first=leg)[:, 0] < fleet.walk.roaming
        sight = np.where(roams, anywhere, neighbours[sight, choice.astype(int)])
        arrival_s = departure_s + abs(sights.places[sight] - places[-1]) / fleet.speed_m_per_s
    paths = Paths.of(list(np.column_stack(times_s)), list(np.column_stack(places)))
    return Routes(paths, np.arange(phones), np.zeros(phones), "stay")


def recorded_paths(fleet: Fleet, sights: Sights) -> Paths:
    """The fleet's traces on the sights' map."""
    # A replayed link keeps its pauses, so the path that goes with it must too.
    longest_pause_s = fleet.longest_pause_s if fleet.traces else np.inf
    traces: list[Trace] = []
    laid: list[tuple[Floats, Places]] = []
    for number, path in enumerate(fleet.trace_files):
        movers = read_traces(path, fleet.speed_m_per_s, longest_pause_s)
        traces += movers
        if fleet.relocate:
            laid += _relocated(movers, complex(sights.central[number % len(sights.central)]))
        else:
            laid += [_across(sights.map, trace) for trace in movers]
    if not fleet.relocate:
        _check_near(fleet, traces, sights)
    _tell_of_repairs(traces)
    paths = Paths.of([times_s for times_s, _ in laid], [places for _, places in laid])
    spans_s = [t.outages_s + start for t, start in zip(traces, paths.starts_s, strict=True)]
    return replace(paths, blind_s=np.concatenate(spans_s).ravel())


def _across(maps: CityMaps, trace: Trace) -> tuple[Floats, Places]:
    """Cities' maps do not join up, so a step from one to the next jumps between them halfway."""
    cities = maps.nearest_cities(trace.lat, trace.lon)
    steps = np.flatnonzero(np.diff(cities))
    ends = np.column_stack([steps, steps + 1])
    lat, lon = degrees_of(points_of(trace.lat[ends], trace.lon[ends]).mean(axis=1))

    def with_halfway(column: Floats, halfway: Floats) -> Floats:
        return np.insert(column, (steps + 1).repeat(2), halfway.repeat(2))

    cities = np.insert(cities, (steps + 1).repeat(2), cities[ends].ravel())
    x, y = maps.on_maps_of(cities, with_halfway(trace.lat, lat), with_halfway(trace.lon, lon))
    times_s = with_halfway(trace.time_s, trace.time_s[ends].mean(axis=1))
    return times_s, np.asarray(x + 1j * y, np.complex128)


def _relocated(movers: list[Trace], onto: complex) -> list[tuple[Floats, Places]]:
    """One file's movers keep their places among each other. Their middle lands on a sight."""
    own_map = LocalMap.around(*np.hstack([(trace.lat, trace.lon) for trace in movers]))
    places = [places_on(own_map, trace.lat, trace.lon) for trace in movers]
    shift = onto - middle_of(np.concatenate(places))
    return [(trace.time_s, path + shift) for trace, path in zip(movers, places, strict=True)]


def _check_near(fleet: Fleet, traces: list[Trace], sights: Sights) -> None:
    closest_m = [sights.least_distance_m(trace.lat, trace.lon) for trace in traces]
    far = [trace.name for trace, m in zip(traces, closest_m, strict=True) if m > NEAR_M]
    cure = "Set 'relocate: true' to move them onto its area."
    if len(far) == len(traces):
        if sights.least_distance_m(traces[0].lon, traces[0].lat) < NEAR_M:
            cure = "Their latitudes and longitudes look swapped: exchange them."
        raise PlacebitsError(
            f"The traces of fleet {fleet.name!r}, such as {fleet.trace_files[0]}, never come "
            f"within {min(closest_m) / 1000:,.0f} km of the index's query photos. {cure}"
        )
    if far:
        log.warning("%d traces, such as %s, never come near the index. %s", len(far), far[0], cure)


def _tell_of_repairs(traces: list[Trace]) -> None:
    if mended := [f"{t.name}: {', '.join(t.repairs)}" for t in traces if t.repairs]:
        shown = "; ".join(mended[:REPAIRS_SHOWN]) + ("; ..." if mended[REPAIRS_SHOWN:] else "")
        log.warning("Mended %d of %d traces. %s", len(mended), len(traces), shown)
