"""What a load test is asked to do, and the limits on that."""

from dataclasses import dataclass, replace
from pathlib import Path

from placebits_core.errors import PlacebitsError
from placebits_core.geography import DEFAULT_ACCURACY_M
from placebits_sim.loadtest.messages import Mode
from placebits_sim.loadtest.schedule import Rates
from placebits_sim.loadtest.thresholds import Threshold

MAX_RATE_QPS = 2_000_000
MAX_DURATION_S = 7 * 86_400
DEFAULT_DOWNLOADS = 0.01

_RANGES: dict[str, tuple[str, float, float]] = {
    "rate_qps": ("--rate", 0.001, MAX_RATE_QPS),
    "ramp_to_qps": ("--ramp-to", 0.001, MAX_RATE_QPS),
    "duration_s": ("--duration", 0.01, MAX_DURATION_S),
    "steps": ("--steps", 2, 100),
    "speed": ("--speed", 0.001, 100_000),
    "batch_size": ("--batch-size", 1, 4096),
    "downloads": ("--downloads", 0, 1),
    "timeout_s": ("--timeout", 0.01, 600),
    "max_photos": ("--max-photos", 1, 10_000),
    "gps_noise_m": ("--gps-noise", 0, 100_000),
    "processes": ("--processes", 1, 256),
    "connections": ("--connections", 1, 1000),
    "streams": ("--streams", 1, 1_000_000),
    "max_in_flight": ("--max-in-flight", 1, 1_000_000),
    "cloud_workers": ("--cloud-workers", 1, 1_000_000),
    "seed": ("--seed", 0, 2**63),
}


@dataclass(frozen=True)
class LoadOptions:
    rate_qps: float | None = None
    duration_s: float | None = None  # of each trial, in a search; at most, in a replay
    mode: Mode = Mode.UNARY
    poisson: bool = False
    ramp_to_qps: float | None = None
    steps: int | None = None
    replay: Path | None = None  # a simulation's folder
    fleet: str = ""
    speed: float = 1.0
    find_max: bool = False
    thresholds: tuple[Threshold, ...] = ()
    codec: str = ""
    batch_size: int = 64
    downloads: float | None = None  # for each query
    timeout_s: float = 5.0
    max_photos: int = 256
    gps_noise_m: float = DEFAULT_ACCURACY_M
    processes: int | None = None
    connections: int = 16
    streams: int = 512
    max_in_flight: int = 20_000
    cloud_workers: int = 1  # for the profile: a caller cannot see them
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (option, least, most) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not least <= value <= most:
                raise PlacebitsError(f"{option} must be from {least:,} to {most:,}, not {value:g}.")
        shaped = self.rate_qps or self.ramp_to_qps or self.poisson or self.find_max
        mistakes = {
            "Give --rate and --duration, or a simulation to --replay.": (
                not (self.replay or (self.rate_qps and self.duration_s))
            ),
            "A replay has its own times. Leave out --rate, --ramp-to, --poisson and --find-max, "
            "and change its pace with --speed.": self.replay and shaped,
            "--fleet and --speed need --replay.": (
                not self.replay and (self.fleet or self.speed != 1)
            ),
            "--steps needs --ramp-to, the rate of the last step.": (
                self.steps and not self.ramp_to_qps
            ),
            "--find-max tries steady rates. Leave out --ramp-to.": (
                self.find_max and self.ramp_to_qps
            ),
            "--find-max needs an objective, such as --max latency_p99_ms=50.": (
                self.find_max and not self.thresholds
            ),
        }
        for message, made in mistakes.items():
            if made:
                raise PlacebitsError(message)

    @property
    def batch(self) -> int:
        """The queries in one call."""
        return self.batch_size if self.mode == Mode.BATCH else 1

    def rates(self, rate_qps: float | None = None) -> Rates:
        """The schedule, or that of a trial at another rate."""
        first_qps = rate_qps or self.rate_qps
        assert first_qps and self.duration_s, "only a replay has neither"
        rates = Rates.between(first_qps, self.ramp_to_qps or first_qps, self.duration_s, self.steps)
        return replace(rates, poisson=self.poisson, seed=self.seed)
