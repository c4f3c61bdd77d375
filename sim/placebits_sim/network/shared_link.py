"""Processor sharing: n transfers each get an nth of the capacity, up to a phone's own top rate."""

import math
from bisect import insort
from collections.abc import Generator
from heapq import heappop, heappush
from typing import Any, cast

from simpy import Environment, Event

SAME_INSTANT_S = 1e-8  # sums of times differ in their last bits
PACKET_BYTES = 1500


class SharedLink:
    """A transfer is booked ahead of its start, and the link catches up only when someone asks how
    one went. A phone has one transfer at a time, so its number names the transfer."""

    def __init__(self, env: Environment, bytes_per_s: float, top_rate: float) -> None:
        self._env, self._capacity, self._top_rate = env, bytes_per_s, min(top_rate, bytes_per_s)
        self._booked: list[tuple[float, int, int]] = [(math.inf, 0, 0)]  # start, phone, bytes
        # All transfers advance equally, so one count of bytes served tells how far each has got.
        self._served = self._served_at_s = 0.0
        self._active: list[tuple[float, int]] = []  # the count at which each ends, in order
        self._ends: dict[int, float] = {}
        self._waiting: dict[int, Event] = {}
        self._alarm_s = math.inf
        self._half_room = bytes_per_s / self._top_rate / 2  # in phones at their top rate
        self._slipped_until_s = 0.0
        self.slip_bytes = PACKET_BYTES if self._half_room >= 1 else 0

    def slips(self, start_s: float, size: int) -> bool:
        """Pass a message of up to `slip_bytes` at once if nothing known would slow it: such packets
        need under half of the link, and so do all transfers. Most queries do, and save an event."""
        until_s = self._slipped_until_s if self._slipped_until_s > start_s else start_s
        until_s += 2 * size / self._capacity
        transfers = len(self._booked) - 1 + len(self._active)
        if until_s > start_s + size / self._top_rate or transfers > self._half_room:
            return False
        self._slipped_until_s = until_s
        return True

    def book(self, phone: int, start_s: float, size: int) -> None:
        heappush(self._booked, (start_s, phone, size))

    def ended_s(self, phone: int, now_s: float) -> float | None:
        """When the phone's transfer ended, or None if it is still going."""
        if phone not in self._ends:
            self._catch_up(now_s + SAME_INSTANT_S)
        return self._ends.pop(phone, None)

    def wait(self, phone: int, deadline_s: float) -> Generator[Event, Any, float]:
        """When a transfer that is still going ends, or infinity if it is given up first."""
        env = self._env
        if env.now < deadline_s:
            done = self._waiting[phone] = env.event()
            self._set_alarm()
            # Not `done | timeout`, which costs a third event and twice the time.
            env.timeout(deadline_s - env.now, done).callbacks.append(_give_up)
            yield done
            self._waiting.pop(phone, None)
        end_s = self.ended_s(phone, env.now)
        if end_s is None:
            self._serve_until(env.now)
            self._active = [transfer for transfer in self._active if transfer[1] != phone]
            self._set_alarm()
        return math.inf if end_s is None else end_s

    def _catch_up(self, now_s: float) -> None:
        booked, active = self._booked, self._active
        while True:
            start_s = booked[0][0]
            if active and (end_s := self._next_end_s()) <= start_s:
                if end_s > now_s:
                    return
                self._served_at_s, (self._served, phone) = end_s, active.pop(0)
                self._ends[phone] = end_s
                if phone in self._waiting:
                    _wake(self._waiting.pop(phone))
            elif start_s > now_s:
                return
            else:
                _, phone, size = heappop(booked)
                self._serve_until(start_s)
                insort(active, (self._served + size, phone))

    def _serve_until(self, now_s: float) -> None:
        served = self._served + (now_s - self._served_at_s) * self._rate() if self._active else 0.0
        self._served, self._served_at_s = served, now_s

    def _rate(self) -> float:
        return min(self._top_rate, self._capacity / len(self._active))

    def _next_end_s(self) -> float:
        return self._served_at_s + (self._active[0][0] - self._served) / self._rate()

    def _set_alarm(self) -> None:
        """A new transfer only delays the others, so an alarm is at worst early."""
        if self._waiting and (end_s := self._next_end_s()) < self._alarm_s:
            self._alarm_s = end_s
            self._env.timeout(max(end_s - self._env.now, 0), end_s).callbacks.append(self._ring)

    def _ring(self, alarm: Event) -> None:
        if alarm.value == self._alarm_s:
            self._catch_up(self._alarm_s + SAME_INSTANT_S)
            self._alarm_s = math.inf
            self._set_alarm()


def _wake(done: Event) -> None:
    if not done.triggered:
        done.succeed()


def _give_up(deadline: Event) -> None:
    _wake(cast(Event, deadline.value))
