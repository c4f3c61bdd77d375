"""The keys of a scenario file, with their defaults."""

import math
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from placebits_core.geography import DEFAULT_ACCURACY_M
from placebits_core.limits import MAX_LAYOUT_BYTES, MAX_TOP
from placebits_edge.settings import DownloadPolicy, PhoneSettings
from placebits_sim.scenario.profiles import CloudProfile, Device, Gaps, Link
from placebits_sim.scenario.sections import BadKeyError, ExistingPath, Files, Manifest, Section
from placebits_sim.scenario.units import Hertz, Metres, MetresPerSecond, Seconds, Share, Size
from placebits_sim.traces.cleaning import LONGEST_PAUSE_S

FORMAT = 1
MAX_PHONES = 1_000_000
MAX_QUERIES = 30_000_000  # about 10 GB of memory
MAX_FIXES = 1_000_000_000  # phones × duration ÷ the interval between fixes
MAX_STEPS_A_PHONE = 5_000_000  # of fixes or of queries
PHONE = PhoneSettings()


class Walk(Section):
    """From one place where a query photo was taken to another."""

    pause_s: Seconds = Field(300, ge=1)
    """The mean stay at each."""
    choices: int = Field(6, ge=1, le=1000)
    """The next place is one of this many nearest."""
    roaming: Share = Field(0.02, le=1)
    """The share of walks that go to any place in the same city."""


class Location(Section):
    source: Literal["gps", "cell"] = "gps"
    error_m: Metres = Field(DEFAULT_ACCURACY_M, le=100_000)
    """One standard deviation of GPS error on each axis."""
    correlation_s: Seconds = 60
    """The time in which the error's autocorrelation falls to 1/e."""
    interval_s: Seconds = Field(10, ge=0.1)
    """Between fixes, and so between checks for a new region or cell."""
    gaps: Gaps | None = None


class Workload(Section):
    kind: Literal["poisson", "periodic", "bursts", "video"] = "poisson"
    first_s: Seconds | None = None
    """When periodic queries or video clips begin. Left out, each phone has its own phase."""
    burst: int = Field(4, ge=1, le=1000)
    """Photos in a burst."""
    spacing_s: Seconds = Field(5, gt=0)
    """Between the photos of a burst."""
    clip_s: Seconds = Field(10, gt=0)
    frame_rate_hz: Hertz = Field(5, gt=0, le=1000)
    viewfinder_s: Seconds = 0
    """How long the camera is on for each photo."""
    backlog: int = Field(16, ge=1, le=1_000_000)
    """Photos that may wait for a busy phone. Of video frames, only the newest waits."""

    @property
    def frames(self) -> int:
        return max(round(self.clip_s * self.frame_rate_hz), 1)


class FlashCrowd(Section):
    at_s: Seconds
    lasting_s: Seconds = Field(gt=0)
    query_interval_s: Seconds = Field(10, gt=0)
    """Of the extra queries that each phone in the crowd makes."""
    share: Share = Field(1, le=1)
    spread_m: Metres = 50
    """One standard deviation, on each axis, of where its phones stand."""
    approach_s: Seconds = Field(600, gt=0)
    """How long the crowd takes to gather, and to disperse."""
    place: (
        tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]
        | None
    ) = None
    """Latitude and longitude. Left out, the most central query photo's."""


class Codebooks(Section):
    policy: DownloadPolicy = PHONE.policy
    cache_bytes: Size = PHONE.cache_bytes
    hysteresis_m: Metres = Field(PHONE.hysteresis_m, le=100_000)
    cold_start: bool = False
    """The phone starts without the catalog and the vocabulary or model."""


class Calls(Section):
    connection: Literal["warm", "new", "stream"] = "warm"
    tls: bool = True
    idle_timeout_s: Seconds = 1800
    deadline_s: Seconds = Field(30, ge=0.001)
    attempts: int = Field(PHONE.attempts, ge=1, le=20)
    backoff_s: Seconds = PHONE.backoff_s


class Fleet(Section):
    name: str = Field(min_length=1, max_length=100)
    phones: int = Field(100, ge=1, le=MAX_PHONES)
    codec: str = ""
    """Left out, the index's default."""
    device: Device = Field("htc-desire", validate_default=True)
    link: Link = Field("3g", validate_default=True)
    traces: Files = Field([])
    """Left out, phones walk between the places where query photos were taken."""
    relocate: bool = False
    trace_end: Literal["turn-back", "stay", "leave"] = "turn-back"
    speed_m_per_s: MetresPerSecond = Field(1.4, gt=0, le=1000)
    """Of walkers, and along traces that have no times."""
    longest_pause_s: Seconds = Field(LONGEST_PAUSE_S, gt=0)
    """A longer pause in a trace is cut out."""
    walk: Walk = Walk()
    location: Location = Location()
    query_interval_s: Seconds = Field(60, gt=0)
    workload: Workload = Workload()
    flash_crowd: FlashCrowd | None = None
    ramp_up_s: Seconds = 60
    """Each phone opens the app at a random moment within this time, or at its first query."""
    codebooks: Codebooks = Codebooks()
    calls: Calls = Calls()
    send_position: bool = PHONE.send_position
    refine_bytes: Size = Field(PHONE.refine_bytes, le=MAX_LAYOUT_BYTES)
    matches: int = Field(3, ge=1, le=MAX_TOP)
    thumbnails: bool = False
    screen_on: Share = Field(1, le=1)
    charge: Share = Field(1, gt=0, le=1)
    """Of the battery at the start."""

    @property
    def trace_files(self) -> list[Path]:
        replay = self.link.replay
        return replay.downlink if replay and replay.own_positions else self.traces

    def queries_a_phone(self, duration_s: float) -> float:
        """About how many to expect."""
        count, crowd = duration_s / self.query_interval_s, self.flash_crowd
        if self.workload.kind == "video":
            count = math.ceil(count) * self.workload.frames
        return count + (min(crowd.lasting_s, duration_s) / crowd.query_interval_s if crowd else 0)

    @field_validator("phones", mode="before")
    @classmethod
    def _unseparated(cls, written: object) -> object:
        if re.fullmatch(r"\d+([.,]\d{3})+", str(written)):  # 1.000 would pass for one phone
            raise ValueError(f"write {written} in digits alone, with no separator.")
        return written

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.traces and self.trace_files != self.traces:
            raise BadKeyError("the link's replay has own_positions. Delete one of them.", "traces")
        if self.workload.kind == "video" and self.workload.clip_s > self.query_interval_s:
            raise BadKeyError("a clip cannot outlast query_interval.", "workload", "clip")
        return self


class GeneratedCity(Section):
    """Generated and indexed on first use, with the codecs that the fleets name."""

    seed: int = Field(0, ge=0)
    landmarks: int | None = None
    landmarks_per_district: int | None = None
    references_per_landmark: int | None = None
    queries_per_landmark: int | None = Field(None, ge=1)
    regions: int | None = Field(None, ge=1)
    """Left out, one for each district."""
    features: str = "sift"


class Update(Section):
    """A new index, published during the run."""

    at_s: Seconds
    index: ExistingPath | None = None
    """Left out, the generated city is indexed again with another seed."""


class Scenario(Section):
    format: int = FORMAT
    title: str = ""
    question: str = ""
    seed: int = Field(0, ge=0, lt=2**63)
    duration_s: Seconds = Field(3600, gt=0)
    index: ExistingPath | None = None
    photos: Manifest | None = None
    city: GeneratedCity | None = None
    """In place of index and photos."""
    photo_radius_m: Metres = 100
    within_m: Metres = Field(25, gt=0)
    """How close a right answer is, for photos with no landmark."""
    world: Literal["separate", "shared"] = "separate"
    """Whether each fleet has its own cells and cloud, or all compete for the same."""
    cloud: CloudProfile = CloudProfile()
    updates: list[Update] = Field([], max_length=16)
    tables: Literal["parquet", "csv"] = "parquet"
    fleets: list[Fleet] = Field(min_length=1, max_length=100)

    @property
    def expected_queries(self) -> float:
        return sum(fleet.phones * fleet.queries_a_phone(self.duration_s) for fleet in self.fleets)

    @classmethod
    def _expanded(cls, written: Any, info: ValidationInfo) -> Any:
        """The format comes before the keys, since a later one may have keys that we do not know."""
        version = written.get("format", FORMAT) if isinstance(written, dict) else FORMAT
        if str(version).removesuffix(".0") != str(FORMAT):
            raise BadKeyError(f"this release reads format {FORMAT}. Upgrade placebits.", "format")
        return written

    @model_validator(mode="after")
    def _one_city(self) -> Self:
        if self.index and self.city:
            raise BadKeyError("give either this, or index and photos.", "city")
        if self.index and not self.photos:
            raise BadKeyError("add 'photos:', a manifest whose queries the phones send.", "index")
        if self.photos and not self.index:
            raise BadKeyError("add 'index:', a folder that placebits build made.", "photos")
        for number, update in enumerate(self.updates):
            if self.index and not update.index:
                raise BadKeyError("add 'index:', the one to publish.", "updates", number)
        return self

    @model_validator(mode="after")
    def _distinct_fleets(self) -> Self:
        for number, fleet in enumerate(self.fleets):
            if any(fleet.name == other.name for other in self.fleets[:number]):
                raise BadKeyError("another fleet has this name.", "fleets", number, "name")
        return self

    @model_validator(mode="after")
    def _within_limits(self) -> Self:
        fixes = [self.duration_s / fleet.location.interval_s for fleet in self.fleets]
        queries = [fleet.queries_a_phone(self.duration_s) for fleet in self.fleets]
        phones = [fleet.phones for fleet in self.fleets]
        for count, limit, what in [
            (sum(phones), MAX_PHONES, "phones"),
            (self.expected_queries, MAX_QUERIES, "queries"),
            (sum(map(math.prod, zip(phones, fixes, strict=True))), MAX_FIXES, "fixes"),
            (
                max(self.duration_s, *fixes, *queries),
                MAX_STEPS_A_PHONE,
                "seconds, fixes or queries a phone",
            ),
        ]:
            if count > limit:
                raise BadKeyError(
                    f"this makes {count:,.0f} {what}, and the limit is {limit:,}. Use fewer "
                    "phones, a shorter duration or longer intervals.",
                    "fleets",
                )
        return self
