"""Refusing at once the work that would be finished too late.

gRPC's own `maximum_concurrent_rpcs` never fires on work done on the event loop, and a count of
calls says little when one holds a query and the next 4,096. So long work queues here, where its
wait is reckoned in seconds: those that it has spent inside gRPC, and those that the work ahead of
it will take at the pace of late.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf
from time import perf_counter

import grpc
from grpc import StatusCode

PROBE_EVERY_S = 0.025
MEMORY = 0.9  # how much of the measured pace survives each job
SLACK = 1.5  # work is taken only if its deadline allows this many times the expected time
REPLY_S = 0.05  # for a reply to leave a server that has a backlog
REFUSALS_PER_S = 250  # of work done, which keeps their cost under a tenth of it


class RefusalError(Exception):
    """Ends a call with this status and message."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def overloaded() -> RefusalError:
    message = "The server is overloaded. Try again after a pause."
    return RefusalError(StatusCode.RESOURCE_EXHAUSTED, message)


class Backlog:
    """How long calls are waiting inside gRPC, which hands them over one at a time and never says.

    The worker calls itself now and then, through the same queue. A call that comes out while a
    probe is still in there went in before it, and so has waited at least as long.
    """

    def __init__(self, own_channel: grpc.aio.Channel) -> None:
        self._probe: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes]
        self._probe = own_channel.unary_unary("/placebits.Backlog/Probe")  # no handler is needed
        self._under_way: list[float] = []  # when each was sent
        self._last_sent = 0.0

    def waited_s(self) -> float:
        now = perf_counter()
        waited_s = now - self._under_way[0] if self._under_way else 0.0
        if now - self._last_sent > PROBE_EVERY_S:
            self._last_sent = now
            self._under_way.append(now)
            self._probe(b"").add_done_callback(lambda _: self._under_way.remove(now))
        return waited_s


class Lane:
    """A queue for jobs of like units, `width` of them at a time. `unit_s` is a first guess."""

    def __init__(self, backlog: Backlog, max_wait_s: float, unit_s: float, width: int = 1) -> None:
        self._backlog, self._max_wait_s, self._width = backlog, max_wait_s, width
        self._turns = asyncio.Semaphore(width)
        self._units = 0  # waiting or being worked on
        self._recent_s, self._recent_units = unit_s, 1.0
        self._refusals: float = REFUSALS_PER_S  # that it can afford

    @property
    def wait_s(self) -> float:
        """How long a job that came now would wait."""
        return self._units * self._unit_s / self._width

    def admit(self, units: int, remaining_s: float | None) -> None:
        """Refuse a job that would wait too long. An idle lane takes any, and so keeps learning."""
        waited_s = self._backlog.waited_s()
        if not (waited_s or self._turns.locked()):
            return
        spare_s = inf if remaining_s is None else remaining_s
        spare_s -= SLACK * (self.wait_s + units * self._unit_s)
        if self.wait_s > self._max_wait_s or spare_s < min(waited_s, REPLY_S):
            raise overloaded()
        # This one could still be served, and refusing it only shortens the queue behind it. Small
        # jobs are hardly cheaper to refuse than to do, so most are left to gRPC's limit.
        if waited_s > min(self._max_wait_s - self.wait_s, spare_s) and self._refusals >= 1:
            self._refusals -= 1
            raise overloaded()

    @asynccontextmanager
    async def turn(self, units: int) -> AsyncIterator[None]:
        self._units += units
        try:
            async with self._turns:
                started = perf_counter()
                yield
                took_s = perf_counter() - started
                self._refusals = min(self._refusals + REFUSALS_PER_S * took_s, REFUSALS_PER_S)
                self._recent_s = MEMORY * self._recent_s + took_s
                self._recent_units = MEMORY * self._recent_units + units
        finally:
            self._units -= units

    @property
    def _unit_s(self) -> float:
        return self._recent_s / self._recent_units
