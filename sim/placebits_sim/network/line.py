"""One phone's own way to the network: how long a message takes if no other phone is in the way."""

import math
from random import Random

from placebits_core.arrays import Floats
from placebits_sim.network.replay import Capacity
from placebits_sim.network.wire import HEADER_BYTES, SEGMENT_BYTES
from placebits_sim.scenario.profiles import Link

INITIAL_WINDOW_BYTES = 10 * (SEGMENT_BYTES + HEADER_BYTES)  # RFC 6928
NO_WINDOW = 0, INITIAL_WINDOW_BYTES, -math.inf  # its direction, size and expiry
TIMEOUT_FLOOR_S = 0.2  # Linux's retransmission timeout is at least this over the round trip
MATHIS = math.sqrt(1.5)  # with loss p, TCP passes this many segments a round trip, over √p


class Line:
    """`breaks` has rows of start, end, and the cell that follows, in order of start. A replayed
    link starts `offset_s` into its recording."""

    __slots__ = (
        "_breaks",
        "_down_rate",
        "_link",
        "_loss",
        "_next_break_s",
        "_offset_s",
        "_random",
        "_replay",
        "_up_rate",
        "_window",
        "broken_until_s",
        "cell",
    )

    def __init__(
        self,
        link: Link,
        random: Random,
        breaks: Floats,
        replay: tuple[Capacity, Capacity] | None = None,
        offset_s: float = 0.0,
    ) -> None:
        self._link, self._loss, self._random = link, link.loss, random
        self._up_rate, self._down_rate = link.uplink_bytes_per_s, link.downlink_bytes_per_s
        self._replay, self._offset_s = replay, offset_s
        self._breaks, self._next_break_s = breaks, -math.inf
        self._window = NO_WINDOW
        self.cell, self.broken_until_s = 0, -math.inf

    def end_s(self, start_s: float, size: int, direction: int) -> float:
        """When the last byte will have left. Afterwards, `cell` is where the first one did."""
        if self._replay:
            end_s = self._replay[direction].end_s(start_s + self._offset_s, size) - self._offset_s
        else:
            end_s = start_s + size / (self._down_rate if direction else self._up_rate)
        if size > INITIAL_WINDOW_BYTES:
            end_s = self._within_window(start_s, end_s, size, direction)
        if self._loss:
            end_s += self._retransmissions_s()
        return self._around_breaks(start_s, end_s) if end_s > self._next_break_s else end_s

    def _within_window(self, start_s: float, end_s: float, size: int, direction: int) -> float:
        """Slow start, which begins again after a pause, and the limit that loss sets."""
        round_trip_s, rate = self._link.round_trip_s, size / (end_s - start_s or 1e-12)
        last_direction, window, expiry_s = self._window
        if direction != last_direction or start_s > expiry_s:
            window = INITIAL_WINDOW_BYTES
        left = size
        while window < left and window < rate * round_trip_s:
            end_s += round_trip_s - window / rate
            left, window = left - window, 2 * window
        if self._loss:
            segments = (size - INITIAL_WINDOW_BYTES) / SEGMENT_BYTES
            end_s = max(end_s, start_s + segments * round_trip_s * math.sqrt(self._loss) / MATHIS)
        self._window = direction, window, end_s + round_trip_s + TIMEOUT_FLOOR_S
        return end_s

    def _retransmissions_s(self) -> float:
        """No later packet shows that a message's last one was lost, so TCP waits for a timeout."""
        waited_s, timeout_s = 0.0, self._link.round_trip_s + TIMEOUT_FLOOR_S
        while self._random.random() < self._loss and waited_s < math.inf:
            waited_s, timeout_s = waited_s + timeout_s, 2 * timeout_s
        return waited_s

    def _around_breaks(self, start_s: float, end_s: float) -> float:
        """A handover or an outage pauses a transfer for as long as it lasts."""
        while len(self._breaks) and self._breaks[0, 1] <= start_s:
            self.cell, self._breaks = int(self._breaks[0, 2]), self._breaks[1:]
        self._next_break_s = self._breaks.item(0) if len(self._breaks) else math.inf
        resumed_s = start_s
        for row in self._breaks:
            from_s, until_s, _ = row.tolist()
            if from_s >= end_s:
                break
            if until_s > resumed_s:
                end_s += until_s - max(from_s, resumed_s)
                self.broken_until_s = resumed_s = until_s
        return end_s
