"""What passes between a load test and its sending processes, which import little else."""

from collections import Counter
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum
from typing import NamedTuple

from placebits_core.rpc.endpoint import Endpoint
from placebits_sim.loadtest.schedule import Schedule

REPORT_EVERY_S = 0.5


class Mode(StrEnum):
    UNARY = "unary"
    STREAM = "stream"
    BATCH = "batch"


class Encoded(NamedTuple):
    """One query of the pool, serialised, with the request for the codebook that made it."""

    search: bytes
    download: bytes


class Setup(NamedTuple):
    """The first message to a process, which answers with None once it has connected."""

    endpoint: Endpoint
    pool: list[Encoded]
    mode: Mode
    connections: int
    streams: int
    timeout_s: float
    max_in_flight: int
    share: int
    shares: int


class Plan(NamedTuple):
    """One run. The process sends reports until it is over."""

    schedule: Schedule
    batch: int
    downloads: float  # for each query
    start_s: float  # on the monotonic clock, which a machine's processes share


class Stop(NamedTuple):
    """End the run early."""


class Stale(NamedTuple):
    """A query that the cloud no longer understands. The answer is `Renewed`."""

    number: int
    encoded: Encoded


class Renewed(NamedTuple):
    number: int
    encoded: Encoded  # as it was, if a phone could get no further


class Kind(IntEnum):
    ANSWERED = 0
    FAILED = 1
    DOWNLOADED = 2
    DOWNLOAD_FAILED = 3


@dataclass
class Report:
    """What one process has seen since its last report."""

    # Flat, to pickle quickly. For each call that ended: Kind, due_s, latency_s, queries.
    samples: list[float] = field(default_factory=list)
    lags_s: list[float] = field(default_factory=list)  # how late each call left
    replies: Counter[tuple[int, bytes]] = field(default_factory=Counter)
    failures: Counter[str] = field(default_factory=Counter)
    details: dict[str, str] = field(default_factory=dict)  # an example of each cause
    due: int = 0
    stale: int = 0
    in_flight: int = 0
    cpu_s: float = 0.0
    elapsed_s: float = 0.0  # since the run began
    final: bool = False
