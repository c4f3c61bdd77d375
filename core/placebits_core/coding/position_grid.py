"""A fix in a byte or three: the more accurate it is, the finer the grid that it is rounded to.

Each grade of accuracy has its own grid over the region, and its own range of one prefix code, so
the first bytes of a payload tell the grade, the cell, and where the picture's code begins.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from placebits_core.compiling.compiled import compiled
from placebits_core.downloads import require
from placebits_core.errors import MalformedQueryError
from placebits_core.geography import Fix, LocalMap
from placebits_proto import codebook_pb2 as pb

GRADES_M = (1000, 300, 170, 100, 55, 30, 18, 10, 5, 2)
_BETWEEN_GRADES = [-math.sqrt(coarse * fine) for coarse, fine in pairwise(GRADES_M)]  # rising
PADDING_SIGMAS, PADDING_M = 2, 20  # how far beyond the box a fix is still told apart
WITHHELD, FAR_AWAY = b"\0", b"\1"
FAR_M = 1000.0  # beyond the padding
LONGEST_BYTES = 7  # so that a code fits a signed 64-bit integer


class Whereabouts(NamedTuple):
    """What the cloud learns of a fix, on the region's map."""

    x: float
    y: float
    variance: float  # on each axis, rounding included


NOWHERE = Whereabouts(0.0, 0.0, math.inf)


class _Grade(NamedTuple):
    first: int  # its first code, padded to the longest length
    size: int  # in bytes
    shift: int  # the bits of that padding
    columns: int
    rows: int
    step_m: float
    variance: float
    east_m: float = 0.0  # of its centre


Grades = NDArray[np.void]  # records of _Grade, by rising first code


def _table(grades: list[_Grade]) -> Grades:
    return np.array(grades, list(_Grade.__annotations__.items()))


NO_GRID = _table([_Grade(0, 0, 0, 1, 1, 0.0, math.inf)])  # reads no bytes, and says NOWHERE


@compiled
def read_position(payload: bytes, grades: Grades) -> tuple[tuple[float, float, float], int]:
    """The whereabouts at the front of a payload, and the bytes that they take: -1 if none are."""
    padded, number = 0, 0
    for place in range(grades[0]["size"] + grades[0]["shift"] // 8):
        padded = padded << 8 | (payload[place] if place < len(payload) else 0)
    while number + 1 < len(grades) and grades[number + 1]["first"] <= padded:
        number += 1
    grade = grades[number]
    cell = padded - grade["first"] >> grade["shift"]
    row, column = cell // grade["columns"], cell % grade["columns"]
    x = (column - (grade["columns"] - 1) / 2) * grade["step_m"] + grade["east_m"]
    y = (row - (grade["rows"] - 1) / 2) * grade["step_m"]
    possible = row < grade["rows"] and grade["size"] <= len(payload)
    return (x, y, grade["variance"]), grade["size"] if possible else -1


@dataclass(frozen=True)
class PositionGrid:
    map: LocalMap
    half_width_m: int
    half_height_m: int
    cells_per_sigma: float
    max_bytes: int

    @classmethod
    def from_message(cls, message: pb.PositionGrid) -> Self:
        require(abs(message.lat) <= 90 and abs(message.lon) <= 180, "a position")
        require(0 < message.max_bytes <= LONGEST_BYTES, "a length of position")
        require(0 < message.cells_per_sigma < math.inf, "cells")
        return cls(
            LocalMap(message.lat, message.lon),
            message.half_width_m,
            message.half_height_m,
            message.cells_per_sigma,
            message.max_bytes,
        )

    def to_message(self) -> pb.PositionGrid:
        return pb.PositionGrid(
            lat=self.map.lat,
            lon=self.map.lon,
            half_width_m=self.half_width_m,
            half_height_m=self.half_height_m,
            cells_per_sigma=self.cells_per_sigma,
            max_bytes=self.max_bytes,
        )

    def encode(self, fix: Fix | None) -> bytes:
        if fix is None:
            return WITHHELD
        grade = self._grades[bisect_left(_BETWEEN_GRADES, -fix.accuracy_m)]
        first, size, shift, columns, rows, step_m, _, _ = grade
        x, y = self.map.to_metres(fix.lat, fix.lon)
        column, row = int(x / step_m + columns / 2), int(y / step_m + rows / 2)
        if not (0 <= column < columns and 0 <= row < rows):  # seldom, and min and max are slow
            if max(abs(x) - columns * step_m / 2, abs(y) - rows * step_m / 2) > FAR_M:
                return FAR_AWAY
            column, row = min(max(column, 0), columns - 1), min(max(row, 0), rows - 1)
        return ((first >> shift) + row * columns + column).to_bytes(size)

    def decode(self, payload: bytes) -> tuple[Whereabouts, bytes]:
        """The position at the front of a payload, and the rest of it."""
        where, size = read_position(payload, self.table)
        if size < 0:
            raise MalformedQueryError("The payload does not start with a position in this region.")
        return Whereabouts(*where), payload[size:]

    @cached_property
    def table(self) -> Grades:
        """What `read_position` needs. WITHHELD and FAR_AWAY are grades of one cell."""
        shift = 8 * (self.max_bytes - 1)
        withheld = _Grade(WITHHELD[0] << shift, 1, shift, 1, 1, 0.0, NOWHERE.variance)
        far = withheld._replace(
            first=FAR_AWAY[0] << shift, variance=FAR_M**2, east_m=self.half_width_m + 4 * FAR_M
        )
        return _table([withheld, far, *self._grades])

    @cached_property
    def _grades(self) -> list[_Grade]:
        grades: list[_Grade] = []
        first, end, size = (
            2 * 256 ** (self.max_bytes - 1),
            256**self.max_bytes,
            min(2, self.max_bytes),
        )
        for sigma_m in GRADES_M:
            # Half of the codes that are left, and one more for each grade, are kept for finer ones.
            room = max((end - first - len(GRADES_M)) // 2, 1)
            grade = self._fit(sigma_m, first, size, room)
            grades.append(grade)
            first, size = first + (grade.columns * grade.rows << grade.shift), grade.size
        return grades

    def _fit(self, sigma_m: float, first: int, size: int, room: int) -> _Grade:
        """The grid for one grade: in longer codes if it must be, and then in larger cells."""
        padding_m = PADDING_SIGMAS * sigma_m + PADDING_M
        step_m = sigma_m / self.cells_per_sigma
        while True:
            columns = math.ceil(2 * (self.half_width_m + padding_m) / step_m)
            rows = math.ceil(2 * (self.half_height_m + padding_m) / step_m)
            shift = 8 * (self.max_bytes - size)
            if columns * rows << shift <= room:
                variance = sigma_m**2 + step_m**2 / 12
                return _Grade(first, size, shift, columns, rows, step_m, variance)
            if size < self.max_bytes:
                size += 1
            else:
                step_m *= 1.125
