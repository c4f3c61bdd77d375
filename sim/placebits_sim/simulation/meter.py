"""One phone's own clock, and its account of time, bytes and energy.

A phone's clock runs ahead of the simulation's, and waits for it only where phones can affect each
other. Working out a code or sitting in a pocket costs no event.
"""

import math

from placebits_sim.network.modem import Modem, RadioModel
from placebits_sim.simulation.results import QUERY_PARTS, STAGES

# Places in a query's list of seconds.
WAIT, DOWNLOAD, COMPUTE, PROMOTE, CONNECT, UPLINK, QUEUE, SERVICE, DOWNLINK, RETRY = range(10)
NO_TIME = [0.0] * len(STAGES)


class SwitchedOff(Exception):  # noqa: N818 (it is no error)
    """The run has ended for this phone: time is up, it has left, or its battery is empty."""


class Meter:
    """`steady_w` is what the phone draws whatever it does. All else is in `joules`, by part."""

    __slots__ = (
        "_checked_j",
        "_checked_s",
        "_tails_j",
        "capacity_j",
        "emptied",
        "joules",
        "modem",
        "now_s",
        "seconds",
        "steady_w",
        "stop_s",
        "traffic",
    )

    def __init__(
        self, radio: RadioModel, capacity_j: float, steady_w: float, stop_s: float
    ) -> None:
        self.capacity_j, self.steady_w, self.stop_s = capacity_j, steady_w, stop_s
        self.now_s, self.emptied = 0.0, False
        self.joules = [0.0] * len(QUERY_PARTS)
        self.seconds = NO_TIME.copy()  # of the present query
        self.traffic = [0, 0]  # bytes up and down
        self.modem, self._tails_j = Modem(radio, self.joules), radio.tails_j
        self._checked_s, self._checked_j = 0.0, self.joules.copy()

    def rest_until(self, time_s: float) -> None:
        spent_j = sum(self.joules) + self._tails_j + self.steady_w * time_s
        if time_s >= self.stop_s or spent_j >= self.capacity_j:
            # The end may be near. Power is steady between these, so `check` finds it exactly.
            for change_s in (self.modem.active_until_s, self.modem.idle_from_s, time_s):
                if self.now_s < change_s <= time_s:
                    self.now_s = change_s
                    self.check()
        else:
            self.now_s = self._checked_s = time_s
            self.modem.settle(time_s)
            self._checked_j = self.joules.copy()

    def check(self) -> None:
        """If the phone has run past its end, go back to it, as if power had been steady since the
        last check, and switch off."""
        now_s = self.now_s
        self.modem.settle(now_s)
        if now_s > self.stop_s or sum(self.joules) + self.steady_w * now_s >= self.capacity_j:
            self._go_back()
            raise SwitchedOff
        self._checked_s, self._checked_j = now_s, self.joules.copy()

    def recount(self, since_s: float, seconds: list[float], stage: int) -> None:
        """Put all the time since then, when the stages stood at `seconds`, down to one stage."""
        seconds[stage] += self.now_s - since_s
        self.seconds = seconds
        self.check()

    def _go_back(self) -> None:
        then_s, then = self._checked_s, self._checked_j
        span_s, left_j = self.now_s - then_s, self.capacity_j - sum(then) - self.steady_w * then_s
        span_j = sum(self.joules) - sum(then) + self.steady_w * span_s
        to_stop = (self.stop_s - then_s) / span_s if span_s else math.inf
        to_empty = left_j / span_j if span_j else math.inf
        self.emptied, share = to_empty <= to_stop, min(to_stop, to_empty)
        self.now_s = then_s + share * span_s if self.emptied else self.stop_s
        self.joules[:] = [
            old + share * (new - old) for old, new in zip(then, self.joules, strict=True)
        ]
