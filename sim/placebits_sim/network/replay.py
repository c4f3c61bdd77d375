"""Measured link capacity, from Norway HSDPA logs and Mahimahi traces."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from placebits_core.arrays import Floats
from placebits_core.errors import PlacebitsError
from placebits_core.inputs.reading import read_lines
from placebits_sim.scenario.profiles import Replay
from placebits_sim.traces import read_norway_log
from placebits_sim.traces.columns import read_columns

MAHIMAHI_PACKET_BYTES, MAHIMAHI_TICK_S = 1500, 0.001


@dataclass(frozen=True, eq=False)
class Capacity:
    """The bytes that a link could have carried by each time. At its end it starts again."""

    time_s: Floats
    carried: Floats
    length_s: float  # of the recording

    @classmethod
    def read(cls, path: Path) -> Self:
        first_row = next((line for line in read_lines(path) if line.strip()), "")
        capacity = (cls._norway if len(first_row.split()) > 1 else cls._mahimahi)(path)
        if not (capacity.carried[-1] > 0 and capacity.length_s > 0):
            raise PlacebitsError(f"{path} never carries a byte. Replay another link.")
        return capacity

    def end_s(self, start_s: float, size: float) -> float:
        period_s, period_bytes = self.time_s.item(-1), self.carried.item(-1)
        laps, into_s = divmod(start_s, period_s)
        so_far = float(np.interp(into_s, self.time_s, self.carried))
        more, wanted = divmod(so_far + size, period_bytes)
        if not wanted:  # just as a lap ends
            more, wanted = more - 1, period_bytes
        after = self.carried.searchsorted(wanted)
        span = slice(after - 1, after + 1)
        reached_s = np.interp(wanted, self.carried[span], self.time_s[span])
        return float((laps + more) * period_s + reached_s)

    @classmethod
    def _norway(cls, path: Path) -> Self:
        """There and back, as a phone follows the log's path."""
        log = read_norway_log(path)
        steps_s, sizes = (np.r_[0, row, row[::-1]] for row in (np.diff(log.time_s), log.bytes[1:]))
        return cls(steps_s.cumsum(), sizes.cumsum(), float(log.time_s[-1]))

    @classmethod
    def _mahimahi(cls, path: Path) -> Self:
        (milliseconds,) = read_columns(path, "milliseconds", _millisecond)
        ticks, packets = np.unique(np.maximum(milliseconds, 1), return_counts=True)
        time_s = np.column_stack([ticks - 1, ticks]).ravel() * MAHIMAHI_TICK_S
        sizes = np.column_stack([0 * packets, packets]).ravel() * float(MAHIMAHI_PACKET_BYTES)
        return cls(np.r_[0, time_s], np.r_[0, sizes.cumsum()], float(time_s[-1]))


def read_replay(replay: Replay) -> list[tuple[Capacity, Capacity]]:
    """Uplink and downlink, for each downlink file."""
    downs, ups = ([*map(Capacity.read, paths)] for paths in (replay.downlink, replay.uplink))
    ups = ups or [replace(down, carried=down.carried * replay.uplink_ratio) for down in downs]
    return [(ups[number % len(ups)], down) for number, down in enumerate(downs)]


def _millisecond(line: str) -> tuple[float]:
    if not line.strip().isdecimal() or len(line.strip()) > 12:
        raise ValueError("not a time")
    return (float(line),)
