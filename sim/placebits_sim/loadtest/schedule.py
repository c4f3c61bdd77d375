"""When each query is due. A schedule is fixed ahead: no reply, or lack of one, changes it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, Self

import numpy as np

from placebits_core.arrays import Floats, Ints

CHUNK = 4096  # queries worked out at a time


class Step(NamedTuple):
    """A spell in which the rate is steady, or changes evenly."""

    duration_s: float
    first_qps: float
    last_qps: float

    @property
    def mean_qps(self) -> float:
        return (self.first_qps + self.last_qps) / 2


@dataclass(frozen=True)
class Rates:
    """Queries evenly spaced at the rate of the moment, or at random as a Poisson process."""

    steps: tuple[Step, ...]
    poisson: bool = False
    seed: int = 0

    @classmethod
    def between(
        cls, first_qps: float, last_qps: float, duration_s: float, steps: int | None = None
    ) -> Self:
        """A ramp, or a staircase of so many steps."""
        if steps is None:
            return cls((Step(duration_s, first_qps, last_qps),))
        rates = np.linspace(first_qps, last_qps, steps).tolist()
        return cls(tuple(Step(duration_s / steps, rate, rate) for rate in rates))

    def chunks(self, size: int, pool: int) -> Iterator[tuple[Floats, Ints]]:
        """Due times, and which of the pool's queries is sent at each: all of them in turn."""
        durations, first, last = np.array(self.steps, float).T
        starts_s, slopes = np.cumsum(durations) - durations, (last - first) / durations
        expected = np.append(0, np.cumsum(durations * (first + last) / 2))  # by each step's start
        rng, reached = np.random.default_rng(self.seed), 0.0
        for start in count(0, size):
            # A query is due when the expected number of queries so far reaches its mark.
            numbers = np.arange(start, start + size)
            marks = reached + np.cumsum(rng.exponential(size=size)) if self.poisson else numbers
            reached, marks = marks[-1], marks[marks < expected[-1] * (1 - 1e-12)]
            step = np.searchsorted(expected, marks, "right") - 1
            into = marks - expected[step]
            rates = np.sqrt(np.maximum(first[step] ** 2 + 2 * slopes[step] * into, 0))
            mean_rates = np.maximum((first[step] + rates) / 2, np.finfo(float).tiny)
            yield starts_s[step] + into / mean_rates, numbers[: len(marks)] % pool
            if len(marks) < size:
                return


@dataclass(frozen=True, eq=False)
class Timetable:
    """Given queries at given times, in order."""

    times_s: Floats
    numbers: Ints
    duration_s: float

    @property
    def steps(self) -> tuple[Step, ...]:
        rate = len(self.times_s) / self.duration_s
        return (Step(self.duration_s, rate, rate),)

    def chunks(self, size: int, pool: int) -> Iterator[tuple[Floats, Ints]]:
        for start in range(0, len(self.times_s), size):
            yield self.times_s[start : start + size], self.numbers[start : start + size] % pool


Schedule = Rates | Timetable


def duration_of(schedule: Schedule) -> float:
    return sum(step.duration_s for step in schedule.steps)


def calls_of(
    schedule: Schedule, pool: int, batch: int = 1, share: int = 0, shares: int = 1
) -> Iterator[tuple[float, list[int]]]:
    """One process's share of the calls, as due times and query numbers. However many processes
    there are, together they make the same calls. A batch is due when its first query is."""
    stride = batch * shares
    for times_s, numbers in schedule.chunks(stride * -(-CHUNK // stride), pool):
        starts = range(share * batch, len(numbers), stride)
        for due_s, start in zip(times_s[share * batch :: stride].tolist(), starts, strict=True):
            yield due_s, numbers[start : start + batch].tolist()
