"""All that some phones will have to do, in order: take a photo, or look at a new position."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from mmap import ACCESS_COPY, mmap
from struct import Struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from placebits_core.arrays import Floats, Ints
from placebits_sim.mobility.draws import Places
from placebits_sim.mobility.journeys import Journeys
from placebits_sim.mobility.regions import RegionFinder
from placebits_sim.mobility.shutters import shutter_times

MOVE = -1  # in place of a photo's number

ITEM = np.dtype(
    [
        ("time_s", "f8"),
        ("overtaken_s", "f8"),  # a phone that is busy until then skips the item
        ("photo", "i4"),
        ("surroundings", "i4"),
        ("fix_lat", "f8"),  # NaN with no fix
        ("fix_lon", "f8"),
        ("lat", "f4"),  # from here on is for the tables only
        ("lon", "f4"),
        ("row", "i4"),
        ("near", "?"),
    ]
)
_FOR_THE_PHONE = Struct("=ddiidd13x")

Surroundings = dict[bytes, tuple[int, list[int]]]  # by catalog: the region, and those close by


@dataclass(frozen=True, eq=False)
class Agenda:
    """Packed, since as Python objects the items of a large fleet would not fit in memory."""

    items: NDArray[np.void]
    firsts: list[int]  # each phone's first item, and then the end
    surroundings: list[Surroundings]

    def of(self, row: int) -> Iterator[tuple[int, tuple[Any, ...]]]:
        """One phone's items with their numbers, each unpacked only when it is reached."""
        first, end = self.firsts[row : row + 2]
        packed = self._bytes[first * ITEM.itemsize : end * ITEM.itemsize]
        return enumerate(_FOR_THE_PHONE.iter_unpack(packed), first)

    @cached_property
    def _bytes(self) -> memoryview:
        return self.items.data.cast("B")


def plan(journeys: Journeys, finders: Mapping[bytes, RegionFinder], radius_m: float) -> Agenda:
    """`finders` has one for each catalog that the run will publish."""
    shots, fixes = _shots(journeys, radius_m)
    moves, around_moves = _moves(journeys, finders, shots)
    items = np.concatenate([moves, shots])
    items["surroundings"], distinct = _numbered(np.vstack([around_moves, _around(finders, fixes)]))
    surroundings = [
        {
            catalog: (region, nearby)
            for catalog, (region, *nearby) in zip(finders, regions, strict=True)
        }
        for regions in distinct.reshape(len(distinct), len(finders), -1).tolist()
    ]
    # Taking whole records as bytes is several times as quick as field by field.
    order = np.lexsort((items["time_s"], items["row"]))
    items, unsorted, whole = returnable_zeros(len(items), ITEM), items, f"V{ITEM.itemsize}"
    unsorted.view(whole).take(order, out=items.view(whole))
    firsts = items["row"].searchsorted(np.arange(len(journeys.rows) + 1)).tolist()
    return Agenda(items, firsts, surroundings)


def returnable_zeros(count: int, dtype: np.dtype[np.void]) -> NDArray[np.void]:
    """In memory that goes back to the system when dropped. `malloc` would keep it, while the
    tables that replace it come from another allocator."""
    return np.frombuffer(mmap(-1, count * dtype.itemsize, access=ACCESS_COPY), dtype)


def _shots(journeys: Journeys, radius_m: float) -> tuple[NDArray[np.void], Places]:
    sights, workload = journeys.sights, journeys.fleet.workload
    rows, times_s = shutter_times(journeys, radius_m)
    shots = _items(rows, times_s, 1 if workload.kind == "video" else workload.backlog)
    places = journeys.at(rows, times_s)
    away_m, sight = sights.nearest(places)
    turn = np.arange(len(rows)) - rows.searchsorted(rows)
    chances = journeys.draws.uniform("which photo", turn.max(initial=0) + 1)
    shots["photo"] = sights.photo_at(sight, chances[rows, turn])
    shots["near"] = (away_m <= radius_m) | (not sights.located)
    stood = np.where(shots["near"], sights.places[sight], places)
    fixes = journeys.fixes(rows, journeys.latest_fix(times_s), stood)
    shots["fix_lat"], shots["fix_lon"] = sights.degrees(fixes)
    shots["lat"], shots["lon"] = sights.degrees(places) if sights.located else (np.nan, np.nan)
    return shots, fixes


def _moves(
    journeys: Journeys, finders: Mapping[bytes, RegionFinder], shots: NDArray[np.void]
) -> tuple[NDArray[np.void], Ints]:
    """One as the app opens, and one for each later fix whose surroundings are new."""
    ramp_up_s = min(journeys.fleet.ramp_up_s, journeys.until_s)
    opens_s = journeys.draws.uniform("opening")[:, 0] * ramp_up_s
    np.minimum.at(opens_s, shots["row"], shots["time_s"])
    columns, opening = np.arange(len(journeys.times_s)), journeys.latest_fix(opens_s)[:, None]
    around = _around(finders, journeys.fixes(journeys.rows, columns, journeys.places))
    changed = np.diff(around, axis=1, prepend=around[:, :1]).any(axis=2)
    rows, columns = np.nonzero((columns == opening) | changed & (columns > opening))
    moves = _items(rows, np.maximum(journeys.times_s[columns], opens_s[rows]), backlog=1)
    return moves, around[rows, columns]


def _items(rows: Ints, times_s: Floats, backlog: int) -> NDArray[np.void]:
    items = np.zeros(len(rows), ITEM)
    items["row"], items["time_s"] = rows, times_s
    items["photo"], items["overtaken_s"] = MOVE, np.inf
    same_phone = rows[backlog:] == rows[:-backlog]
    items["overtaken_s"][:-backlog] = np.where(same_phone, times_s[backlog:], np.inf)
    return items


def _around(finders: Mapping[bytes, RegionFinder], fixes: Places) -> Ints:
    return np.concatenate([finder.surroundings(fixes) for finder in finders.values()], axis=-1)


def _numbered(rows: Ints) -> tuple[Ints, Ints]:
    """Each row's number among the distinct ones, and those. `np.unique` on rows is far slower."""
    numbers, firsts = np.zeros(len(rows), np.int64), np.zeros(1, np.int64)
    for column in rows.T:
        _, firsts, numbers = np.unique(numbers << 32 | column, True, True)
    return numbers, rows[firsts]
