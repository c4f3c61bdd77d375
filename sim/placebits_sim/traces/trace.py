"""One mover's path, as a file has it and as the simulator takes it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from placebits_core.arrays import Floats

# Seconds since 1970, or since any start; latitude; longitude. None or NaN where one is missing.
Point = tuple[float | None, float | None, float | None]
TextPoint = tuple[str, str | None, str | None]  # the same, as a file spells them


@dataclass(frozen=True, eq=False)
class Trace:
    """A path to follow, straight and at a steady speed from each point to the next."""

    name: str
    time_s: Floats  # from 0 and strictly increasing; at least one point
    lat: Floats
    lon: Floats
    outages_s: Floats = field(default_factory=lambda: np.empty((0, 2)))  # spans with no fix
    start_epoch_s: float | None = None  # None if the file has no dates
    in_metres: bool = False  # the file has no geographic origin: laid around 0,0, to be relocated
    repairs: tuple[str, ...] = ()  # what cleaning changed, in words for the user


@dataclass(frozen=True, eq=False)
class Recording:
    """A mover's rows in the file's order, with NaN for a missing time or position."""

    name: str  # "" where the format names no movers
    time_s: Floats
    lat: Floats
    lon: Floats
    in_metres: bool = False
    holds_ends: bool = False  # keep the time before the first fix and after the last

    @classmethod
    def of(cls, name: str, points: Sequence[Point]) -> Self:
        return cls(name, *np.array(points, dtype=float).reshape(-1, 3).T)


class TraceError(ValueError):
    """What is wrong in a trace file. `read_traces` adds the file's name."""


def number(text: str | float | None) -> float:
    """A number from a file, or NaN where it has none."""
    try:
        return np.nan if text is None or text == "" else float(text)
    except (TypeError, ValueError, OverflowError) as error:
        raise TraceError(f"{text!r:.60} is not a number. Write it like 12.5.") from error
