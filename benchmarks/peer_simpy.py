"""SimPy with nothing to model: the events of a fleet's queries, and no radio, energy or photo."""

from collections.abc import Iterator
from random import Random

from simpy import Environment, Event, Resource

from benchmarks.timing import cpu_s

CELLS, WORKERS_A_CELL = 14, 2
MEAN_IDLE_S, MEAN_STAY_S = 54.4, 300  # a query a minute, and a new cell every five
EXTRACT_S, UPLINK_S, SEARCH_S, DOWNLINK_S, TAIL_S = 0.5, 0.02, 0.05, 0.04, 5


class Fleet:
    """A query is eight events: six waits, and taking and leaving a worker."""

    def __init__(self, phones: int) -> None:
        self.env, self.random, self.completed = Environment(), Random(1), 0
        self.cells = [Resource(self.env, WORKERS_A_CELL) for _ in range(CELLS)]
        self.whereabouts = self.random.choices(self.cells, k=phones)
        for phone in range(phones):
            self.env.process(self.ask(phone))
            self.env.process(self.roam(phone))

    def ask(self, phone: int) -> Iterator[Event]:
        wait = self.env.timeout
        while True:
            yield wait(self.random.expovariate(1 / MEAN_IDLE_S))
            yield wait(EXTRACT_S)
            yield wait(UPLINK_S)
            with self.whereabouts[phone].request() as worker:
                yield worker
                yield wait(SEARCH_S)
            yield wait(DOWNLINK_S)
            self.completed += 1
            yield wait(TAIL_S)

    def roam(self, phone: int) -> Iterator[Event]:
        while True:
            yield self.env.timeout(self.random.expovariate(1 / MEAN_STAY_S))
            self.whereabouts[phone] = self.random.choice(self.cells)


def query_s(phones: int, duration_s: float) -> float:
    """The CPU-seconds of the event loop, for each query that it completes."""
    fleet = Fleet(phones)
    return cpu_s(lambda: fleet.env.run(duration_s)) / fleet.completed
