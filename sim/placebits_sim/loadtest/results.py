"""What a load test finds. A figure is None where there was nothing to take it over."""

from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

FORMAT = 1


class Spell(NamedTuple):
    """A step of the schedule, with the queries that were due in it; or a moment of the timeline,
    with those that ended in it."""

    start_s: float
    duration_s: float
    offered_qps: float
    achieved_qps: float
    errors: int
    latency_p50_ms: float | None
    latency_p99_ms: float | None


@dataclass(frozen=True)
class Effort:
    """How hard the tester itself worked."""

    processes: int
    cpu_s: float
    calls_per_cpu_s: float | None
    busiest_cpu_share: float  # of one core, by one process
    lag_p99_ms: float | None  # how late calls left
    bottleneck: bool


@dataclass(frozen=True)
class Figures:
    """One run. Counts are of queries. In `latency_*`, an error counts as at least the timeout."""

    duration_s: float
    offered_qps: float
    sent: int
    ok: int
    errors: int
    error_share: float | None
    achieved_qps: float
    latency_p50_ms: float | None
    latency_p90_ms: float | None
    latency_p99_ms: float | None
    latency_p999_ms: float | None
    latency_max_ms: float | None
    answered_p50_ms: float | None
    answered_p99_ms: float | None
    top1: float | None
    top1_at_rest: float | None  # over the same queries
    changed_answers: int  # unlike any that the cloud gave to the same query at rest
    stale_retries: int
    downloads: int
    download_errors: int
    download_p99_ms: float | None
    errors_by_cause: dict[str, int]  # of queries and downloads
    error_examples: dict[str, str]
    tester: Effort
    percentiles_ms: list[tuple[float, float]]
    steps: list[Spell]
    timeline: list[Spell]


class Trial(NamedTuple):
    rate_qps: float
    figures: Figures
    breaches: list[str]


@dataclass(frozen=True)
class Pool:
    """The distinct queries that a test sends."""

    codec: str
    queries: int
    photos: int
    regions: int
    mean_bits: float


@dataclass(frozen=True)
class LoadTest:
    target: str
    mode: str
    pool: Pool
    figures: Figures  # in a search, of the highest rate that passed, or else of the last tried
    breaches: list[str]
    cautions: list[str]
    interrupted: bool
    generated: bool  # whether the photos are
    trials: list[Trial] = field(default_factory=list)  # of a search, in order
    cloud_profile: dict[str, Any] | None = None

    @property
    def passed(self) -> bool:
        return not self.breaches

    @property
    def max_rate_qps(self) -> float | None:
        return max((trial.rate_qps for trial in self.trials if not trial.breaches), default=None)

    def summary(self) -> dict[str, Any]:
        figures = self.figures
        return {
            "format": FORMAT,
            "target": self.target,
            "mode": self.mode,
            "generated_photos": self.generated,
            "passed": self.passed,
            "breaches": self.breaches,
            "cautions": self.cautions,
            "interrupted": self.interrupted,
            **asdict(figures),
            "steps": [step._asdict() for step in figures.steps],
            "timeline": [moment._asdict() for moment in figures.timeline],
            "pool": asdict(self.pool),
            "max_rate_qps": self.max_rate_qps,
            "trials": [_in_brief(trial) for trial in self.trials],
            "cloud_profile": self.cloud_profile,
        }


def _in_brief(trial: Trial) -> dict[str, Any]:
    kept = ("achieved_qps", "errors", "latency_p50_ms", "latency_p99_ms")
    return {
        "rate_qps": trial.rate_qps,
        **{key: getattr(trial.figures, key) for key in kept},
        "tester_bottleneck": trial.figures.tester.bottleneck,
        "breaches": trial.breaches,
    }
