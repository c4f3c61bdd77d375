"""Refusing at once the work that would be finished too late.

gRPC's own `maximum_concurrent_rpcs` never fires on work done on the event loop, and a count of
calls says little when one holds a query and the next 4,096. So long work queues here, where its
wait is reckoned in seconds from how fast the work ahead of it has lately been done.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from time import perf_counter

from grpc import StatusCode

MEMORY = 0.9  # how much of the measured pace survives each job
SLACK = 1.5  # work is taken only if its deadline allows this many times the expected time


class RefusalError(Exception):
    """Ends a call with this status and message."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def overloaded() -> RefusalError:
    message = "The server is overloaded. Try again after a pause."
    return RefusalError(StatusCode.RESOURCE_EXHAUSTED, message)


class Lane:
    """A queue for jobs of like units, `width` of them at a time. `unit_s` is a first guess."""

    def __init__(self, max_wait_s: float, unit_s: float, width: int = 1) -> None:
        self._max_wait_s, self._width = max_wait_s, width
        self._turns = asyncio.Semaphore(width)
        self._units = 0  # waiting or being worked on
        self._recent_s, self._recent_units = unit_s, 1.0

    @property
    def wait_s(self) -> float:
        """How long a job that came now would wait."""
        return self._units * self._unit_s / self._width

    def admit(self, units: int, remaining_s: float | None) -> None:
        """Refuse a job that would wait too long. An idle lane takes any, and so keeps learning."""
        if self._turns.locked():
            needed_s = SLACK * (self.wait_s + units * self._unit_s)
            late = remaining_s is not None and needed_s > remaining_s
            if late or self.wait_s > self._max_wait_s:
                raise overloaded()

    @asynccontextmanager
    async def turn(self, units: int) -> AsyncIterator[None]:
        self._units += units
        try:
            async with self._turns:
                started = perf_counter()
                yield
                self._recent_s = MEMORY * self._recent_s + perf_counter() - started
                self._recent_units = MEMORY * self._recent_units + units
        finally:
            self._units -= units

    @property
    def _unit_s(self) -> float:
        return self._recent_s / self._recent_units
