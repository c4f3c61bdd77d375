"""The real work of a fleet's queries, each piece done once and charged every time."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

import numpy as np

from placebits_cloud.cloud import Cloud
from placebits_core.stages import Stage
from placebits_edge.phone import Phone
from placebits_edge.settings import PhoneSettings
from placebits_edge.steps import Compute, Request, drive
from placebits_proto import services_pb2 as pb
from placebits_sim.in_process import InstalledModels
from placebits_sim.scenario import Fleet, Scenario
from placebits_sim.simulation.setting import Setting
from placebits_sim.truth import is_right

REMEMBERED_REPLIES = 300_000  # about 100 MB
LONGEST_KEY_BYTES = 64  # a longer request, which may hold a whole JPEG, is known by its digest

Respond = Callable[[Request], Any]


class Computed(NamedTuple):
    code: bytes
    seconds: float
    joules: float
    stages: frozenset[Stage]  # all that the query has run on its photo so far


class Processor:
    """A phone's CPU. Time goes inversely with the clock and with the share left to us."""

    def __init__(self, fleet: Fleet, setting: Setting, memoise: bool = True) -> None:
        device = fleet.device
        clock_hz = device.clock_hz or device.timed_at_hz
        levels = sorted((level.clock_hz, level.power_w) for level in device.cpu_levels)
        self._power_w = float(np.interp(clock_hz, *np.transpose(levels)))
        self._slowdown, self._fleet, self._setting = device.timed_at_hz / clock_hz, fleet, setting
        self._memoise = memoise
        self._known: dict[tuple[Compute, frozenset[Stage]], Computed] = {}

    def compute(self, step: Compute, photo: int, done: frozenset[Stage]) -> Computed:
        return self._known.get((step, done)) or self._afresh(step, photo, done)

    def _afresh(self, step: Compute, photo: int, done: frozenset[Stage]) -> Computed:
        device, whose = self._fleet.device, f"The device of fleet {self._fleet.name!r}"
        stages = [stage for stage in step.stages if stage not in done]
        busy_s = self._slowdown * sum(
            self._setting.seconds(device.stages, stage, photo, whose) for stage in stages
        )
        joules = busy_s * self._power_w
        computed = Computed(step.run(), busy_s / device.cpu_share, joules, done.union(stages))
        if self._memoise:
            self._known[step, done] = computed
        return computed


def rehearse(fleet: Fleet, setting: Setting) -> None:
    """Make one query, so that a stage that the device has no time for is found before the run."""
    cloud, processor = Cloud(setting.indexes[0]), Processor(fleet, setting)
    phone = Phone(PhoneSettings(fleet.codec), InstalledModels(cloud))
    asking = phone.identify(setting.descriptions[0], None)
    drive(asking, cloud.respond, lambda step: processor.compute(step, 0, frozenset()).code)


class Verdict(NamedTuple):
    answer: str | None
    unknown: bool
    right: bool


@dataclass(frozen=True, slots=True)
class Reply:
    response: Any  # shared by every phone that gets it
    size: int
    service_s: float
    verdict: int  # its number, for a search


class Answers:
    """The cloud's replies, each with the time that a worker takes over it."""

    def __init__(
        self,
        scenario: Scenario,
        setting: Setting,
        cloud: Cloud,
        respond: Respond,
        memoise: bool = True,
    ) -> None:
        self._scenario, self._setting, self._cloud = scenario, setting, cloud
        self._respond, self._memoise = respond, memoise
        self.verdicts = {Verdict(None, False, False): 0}
        self._known: dict[tuple[type, int, bytes], Reply] = {}
        self._outcomes: dict[bytes, pb.SearchResponse] = {}

    def forget(self) -> None:
        self._known.clear()

    def to(self, request: Request, data: bytes, photo: int) -> Reply:
        key = (
            type(request),
            photo,
            data if len(data) <= LONGEST_KEY_BYTES else sha256(data).digest(),
        )
        reply = self._known.get(key)
        if reply is None:
            reply = self._afresh(request, photo)
            if len(self._known) >= REMEMBERED_REPLIES:
                self.forget()
            if self._memoise:
                self._known[key] = reply
        return reply

    def _afresh(self, request: Request, photo: int) -> Reply:
        response, profile = self._respond(request), self._scenario.cloud
        size = response.ByteSize()
        if not isinstance(request, pb.SearchRequest):
            return Reply(response, size, profile.download_s, 0)
        shard, service_s = self._cloud.shard(request.codebook), profile.search_s
        for stage in shard.codebook.coder.cloud_stages if shard else ():
            service_s += self._setting.seconds(profile.stages, stage, photo, "The cloud")
        best = response.matches[0] if response.matches else pb.Match()
        verdict = Verdict(
            best.landmark or best.photo or None,
            response.outcome == pb.OUTCOME_UNKNOWN,
            is_right(self._setting.photos[photo], best, self._scenario.within_m),
        )
        number = self.verdicts.setdefault(verdict, len(self.verdicts))
        return Reply(self._without_matches(response), size, service_s, number)

    def _without_matches(self, response: pb.SearchResponse) -> pb.SearchResponse:
        """A phone only hands the matches on, and the verdict already tells of them. The rest is
        the same in most replies, so a few messages stand for all and no query has to parse one."""
        response.ClearField("matches")
        return self._outcomes.setdefault(response.SerializeToString(), response)
