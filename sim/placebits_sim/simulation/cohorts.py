"""Setting a fleet's phones going, a cohort at a time so that planning them takes little memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from placebits_core.arrays import Floats, Ints
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_sim.mobility.agenda import Agenda, plan
from placebits_sim.mobility.draws import Draws
from placebits_sim.mobility.journeys import Journeys
from placebits_sim.mobility.regions import RegionFinder
from placebits_sim.mobility.routes import Paths, recorded_paths
from placebits_sim.network.line import Line
from placebits_sim.network.modem import RadioModel
from placebits_sim.network.replay import Capacity, read_replay
from placebits_sim.scenario import Fleet
from placebits_sim.simulation.connection import Connection, Transport
from placebits_sim.simulation.handset import Habits, Handset
from placebits_sim.simulation.logbook import Logbook
from placebits_sim.simulation.meter import Meter
from placebits_sim.simulation.setting import Setting
from placebits_sim.simulation.storage import CountingStorage
from placebits_sim.simulation.work import rehearse
from placebits_sim.simulation.world import World

STEPS_A_COHORT = 120_000  # of fixes or queries


@dataclass(frozen=True, eq=False)
class FleetInputs:
    """A fleet with its files read, so that a fault in one is found before any fleet runs."""

    fleet: Fleet
    first_phone: int  # in its world
    traces: Paths | None
    replays: list[tuple[Capacity, Capacity]]

    @classmethod
    def read(cls, fleet: Fleet, first_phone: int, setting: Setting) -> Self:
        traces = recorded_paths(fleet, setting.sights) if fleet.trace_files else None
        replays = read_replay(fleet.link.replay) if fleet.link.replay else []
        rehearse(fleet, setting)
        return cls(fleet, first_phone, traces, replays)

    def journeys(self, phones: range, setting: Setting, seed: int, until_s: float) -> Journeys:
        draws = Draws(seed, self.first_phone + np.array(phones))
        return Journeys(self.fleet, setting.sights, self.traces, draws, until_s)


@dataclass(frozen=True, eq=False)
class Cohort:
    phones: range  # in their fleet
    handsets: list[Handset]
    agenda: Agenda
    logbook: Logbook
    handovers: Ints


def steady_watts(fleet: Fleet) -> dict[str, float]:
    device = fleet.device
    return {
        "gps": device.gps_w if fleet.location.source == "gps" else 0.0,
        "screen": device.screen_w * fleet.screen_on,
        "idle": device.idle_w + fleet.link.radio.idle_w,
    }


def launch(world: World, inputs: FleetInputs) -> Iterator[Cohort]:
    """Start a process for each phone."""
    scenario, setting, fleet = world.scenario, world.setting, inputs.fleet
    finders = {
        index.catalog.name: RegionFinder(
            index.catalog.atlas, setting.sights, fleet.codebooks.hysteresis_m
        )
        for index in setting.indexes
    }
    factory, until_s = _Factory(world, fleet), scenario.duration_s
    steps = max(until_s / fleet.location.interval_s, fleet.queries_a_phone(until_s), 100)
    size = max(int(STEPS_A_COHORT / steps), 1)
    for first in range(0, fleet.phones, size):
        phones = range(first, min(first + size, fleet.phones))
        journeys = inputs.journeys(phones, setting, scenario.seed, until_s)
        agenda = plan(journeys, finders, scenario.photo_radius_m)
        breaks, handovers = journeys.breaks()
        stops_s = np.minimum(journeys.routes.leave_s, until_s).tolist()
        lines = _lines(world, inputs, journeys.draws, breaks)
        handsets = list(map(factory.handset, journeys.draws.phones.tolist(), lines, stops_s))
        logbook = Logbook(len(agenda.items))
        for row, handset in enumerate(handsets):
            world.env.process(handset.live(agenda, row, logbook))
        yield Cohort(phones, handsets, agenda, logbook, handovers)


def _lines(world: World, inputs: FleetInputs, draws: Draws, breaks: list[Floats]) -> list[Line]:
    link, replays = inputs.fleet.link, inputs.replays
    if not replays:
        return [Line(link, world.random, own) for own in breaks]
    chosen, offsets_s = draws.share_out(np.array([down.length_s for _, down in replays]))
    return [
        Line(link, world.random, own, replays[number], offset_s)
        for own, number, offset_s in zip(breaks, chosen, offsets_s.tolist(), strict=True)
    ]


class _Factory:
    def __init__(self, world: World, fleet: Fleet) -> None:
        index, warm = world.setting.indexes[0], not fleet.codebooks.cold_start
        self._shelf, self._catalog = world.shelf, index.catalog if warm else None
        self._installed = frozenset(index.model_files if warm else ())
        self._habits, self._transport = Habits(world, fleet), Transport(world, fleet)
        self._radio = RadioModel(fleet.link.radio)
        self._steady_w = sum(steady_watts(fleet).values())
        self._charge_j = fleet.device.capacity_j * fleet.charge
        self._settings = PhoneSettings(
            codec=fleet.codec and index.codec(fleet.codec),
            policy=fleet.codebooks.policy,
            cache_bytes=int(fleet.codebooks.cache_bytes),
            hysteresis_m=fleet.codebooks.hysteresis_m,
            send_position=fleet.send_position,
            refine_bytes=int(fleet.refine_bytes),
            attempts=fleet.calls.attempts,
            backoff_s=fleet.calls.backoff_s,
        )

    def handset(self, number: int, line: Line, stop_s: float) -> Handset:
        phone = Phone(self._settings, CountingStorage(self._shelf, self._installed), self._catalog)
        meter = Meter(self._radio, self._charge_j, self._steady_w, stop_s)
        return Handset(self._habits, phone, meter, Connection(self._transport, number, meter, line))
