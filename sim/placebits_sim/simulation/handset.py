"""One simulated phone: it drives the shipped `Phone`, and charges for each step that it takes.

Like the shipped client, it runs one exchange at a time, and whatever else comes up must wait.
"""

from collections.abc import Generator
from contextlib import suppress
from math import isnan
from typing import Any

from simpy import Event, Timeout

from placebits_core.geography import Fix
from placebits_core.stages import Stage
from placebits_edge.phone import Answer, Phone, StaleError
from placebits_edge.settings import DownloadPolicy
from placebits_edge.steps import Compute, Exchange, LinkError, Request, Result, Wait
from placebits_proto import services_pb2 as pb
from placebits_sim.mobility.agenda import MOVE, Agenda, Surroundings
from placebits_sim.mobility.journeys import accuracy_m
from placebits_sim.network.modem import CAMERA, CPU
from placebits_sim.network.wire import DOWN
from placebits_sim.scenario import Fleet
from placebits_sim.simulation.connection import CallError, Connection
from placebits_sim.simulation.logbook import COMPLETED, CUT_SHORT, FAILED, Logbook
from placebits_sim.simulation.meter import (
    COMPUTE,
    DOWNLOAD,
    NO_TIME,
    RETRY,
    WAIT,
    Meter,
    SwitchedOff,
)
from placebits_sim.simulation.work import Processor
from placebits_sim.simulation.world import World

Process = Generator[Event, Any, Result]
NO_STAGES: frozenset[Stage] = frozenset()


class Habits:
    """What all of a fleet's phones have in common."""

    def __init__(self, world: World, fleet: Fleet) -> None:
        workload = fleet.workload
        self.env, self.photos = world.env, world.setting.descriptions
        # A phone that runs ahead holds a half-made query in memory while it waits. The few long
        # waits are half of all waiting, so it is worth an event to sleep through those first.
        self.long_wait_s = 1.7 * fleet.query_interval_s
        self.processor = Processor(fleet, world.setting, world.memoise)
        self.accuracy_m, self.top, self.thumbnails = accuracy_m(fleet), 0, fleet.thumbnails
        if fleet.matches != Fleet.model_fields["matches"].default:  # which costs no bytes to ask
            self.top = fleet.matches
        camera_s = 1 / workload.frame_rate_hz if workload.kind == "video" else workload.viewfinder_s
        self.camera_j = fleet.device.camera_w * camera_s
        self.prefetches = fleet.codebooks.policy is DownloadPolicy.PREFETCH


class Handset:
    __slots__ = (
        "_connection",
        "_habits",
        "_phone",
        "_verdict",
        "codebook_downloads",
        "download_bytes",
        "meter",
        "region_changes",
    )

    def __init__(self, habits: Habits, phone: Phone, meter: Meter, connection: Connection) -> None:
        self._habits, self._phone, self.meter, self._connection = habits, phone, meter, connection
        self._verdict = self.codebook_downloads = self.download_bytes = self.region_changes = 0

    def live(self, agenda: Agenda, row: int, logbook: Logbook) -> Process[None]:
        meter, habits, phone = self.meter, self._habits, self._phone
        with suppress(SwitchedOff):
            for item, (time_s, overtaken_s, photo, around, lat, lon) in agenda.of(row):
                if time_s > meter.now_s + (0.0 if photo == MOVE else habits.long_wait_s):
                    yield Timeout(habits.env, time_s - habits.env.now)
                if time_s > meter.now_s:
                    meter.rest_until(time_s)
                meter.seconds = NO_TIME.copy()
                meter.seconds[WAIT] = meter.now_s - time_s
                opening = meter.now_s, sum(meter.joules), meter.traffic.copy()
                outcome, bits, self._verdict = CUT_SHORT, 0, 0
                try:
                    if photo != MOVE:
                        meter.joules[CAMERA] += habits.camera_j
                    if meter.now_s >= overtaken_s:
                        outcome = FAILED["overtaken"]
                        meter.check()
                    elif photo == MOVE:
                        yield from self._in_background(self._moving(agenda.surroundings[around]))
                    else:
                        # No generator of its own, since each level of them slows each wake-up.
                        asking = self._asking(photo, lat, lon, agenda.surroundings[around])
                        try:
                            ending = COMPLETED, (yield from self._drive(asking, photo)).bits
                        except (CallError, StaleError) as failure:
                            ending = _code_of(failure), 0
                        meter.check()  # it is cut short after all if the phone was off by then
                        outcome, bits = ending
                finally:
                    logbook.write(item, outcome, phone.region, self._verdict, bits, opening, meter)
                if habits.prefetches and outcome == COMPLETED:
                    yield from self._in_background(phone.radio_up())
            meter.rest_until(meter.stop_s)

    def _asking(self, photo: int, lat: float, lon: float, around: Surroundings) -> Exchange[Answer]:
        habits, region = self._habits, self._locate(around)
        fix = None if isnan(lat) else Fix(lat, lon, habits.accuracy_m)
        return self._phone.identify(
            habits.photos[photo], fix, habits.top, habits.thumbnails, region
        )

    def _drive(self, exchange: Exchange[Result], photo: int = MOVE) -> Process[Result]:
        meter, processor, stages = self.meter, self._habits.processor, NO_STAGES
        try:
            step = next(exchange)
            while True:
                if isinstance(step, Compute):
                    code, busy_s, joules, stages = processor.compute(step, photo, stages)
                    meter.now_s += busy_s
                    meter.seconds[COMPUTE] += busy_s
                    meter.joules[CPU] += joules
                    step = exchange.send(code)
                    continue
                began_s, seconds = meter.now_s, meter.seconds.copy()
                try:
                    if isinstance(step, pb.SearchRequest):
                        reply = yield from self._connection.call(step, photo)
                        result, self._verdict = reply.response, reply.verdict
                    elif isinstance(step, Wait):
                        meter.seconds[RETRY] += step.seconds
                        meter.rest_until(began_s + step.seconds)
                        result = None
                    else:
                        result = yield from self._download(step)
                        meter.recount(began_s, seconds, DOWNLOAD)
                except CallError as failure:
                    meter.recount(began_s, seconds, RETRY)
                    step = exchange.throw(failure)
                else:
                    step = exchange.send(result)
        except StopIteration as end:
            answer: Result = end.value
            return answer

    def _download(self, request: Request) -> Process[Any]:
        before = self.meter.traffic[DOWN]
        response = (yield from self._connection.call(request, MOVE)).response
        self.download_bytes += self.meter.traffic[DOWN] - before
        if isinstance(request, pb.GetCodebookRequest) and not response.stale:
            self.codebook_downloads += 1
        return response

    def _in_background(self, exchange: Exchange[None]) -> Process[None]:
        """If this fails, the next query fetches what it lacks."""
        with suppress(LinkError):
            yield from self._drive(exchange)

    def _moving(self, surroundings: Surroundings) -> Exchange[None]:
        yield from self._phone.start()
        if (region := self._locate(surroundings)) is not None:
            yield from self._phone.enter(region)

    def _locate(self, surroundings: Surroundings) -> int | None:
        phone, before = self._phone, self._phone.region
        if phone.catalog is None:
            return None
        region, nearby = surroundings[phone.catalog.name]
        region = phone.choose(region, nearby)
        if region != before and before:
            self.region_changes += 1
        return region


def _code_of(failure: CallError | StaleError) -> int:
    return FAILED[failure.reason if isinstance(failure, CallError) else "stale"]
