"""A collection's photos as one table, since a million objects would take a gigabyte."""

import math
import os
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

import polars as pl

from placebits_core.arrays import Ints
from placebits_core.files import cache_folder
from placebits_core.stamps import files_stamp, key_of, table_stamp

if TYPE_CHECKING:
    from placebits_core.vision.description import Description

COLUMNS = pl.Schema(
    {
        "path": pl.Binary(),  # a file's name need not be valid text
        "photo": pl.String(),
        "landmark": pl.String(),
        "lat": pl.Float64(),  # NaN if it has none
        "lon": pl.Float64(),
        "is_query": pl.Boolean(),
        "group": pl.String(),
    }
)


@dataclass(frozen=True)
class PhotoRecord:
    """One photo of a collection. Its file may turn out to be missing or unreadable."""

    path: Path  # absolute
    name: str  # relative to the manifest or folder, with forward slashes
    landmark: str  # "" if not known
    lat: float | None
    lon: float | None
    is_query: bool
    group: str  # shared by near-copies; "" for a photo that stands alone

    def description(self) -> "Description":
        # Imported here, since to list photos takes neither OpenCV nor numba.
        from placebits_core.vision.description import Description
        from placebits_core.vision.generated_photo import GeneratedPhoto

        return GeneratedPhoto.at(self.path) or Description(self.path, cache_folder("features"))


@dataclass(frozen=True, eq=False)
class Listing:
    table: pl.DataFrame

    @classmethod
    def of(cls, records: Iterable[PhotoRecord]) -> Self:
        rows = [
            (bytes(r.path), r.name, r.landmark, r.lat, r.lon, r.is_query, r.group) for r in records
        ]
        table = pl.DataFrame(rows, COLUMNS, orient="row")
        return cls(table.with_columns(pl.col("lat", "lon").fill_null(math.nan)))

    def __len__(self) -> int:
        return self.table.height

    def __iter__(self) -> Iterator[PhotoRecord]:
        for path, name, landmark, lat, lon, is_query, group in self.table.iter_rows():
            lat, lon = (None, None) if math.isnan(lat) else (lat, lon)
            yield PhotoRecord(Path(os.fsdecode(path)), name, landmark, lat, lon, is_query, group)

    def take(self, rows: Ints) -> Self:
        return type(self)(self.table[rows])

    def named(self, names: Collection[str]) -> Self:
        return type(self)(self.table.filter(pl.col("photo").is_in(list(names))))

    @cached_property
    def stamp(self) -> str:
        """Changes if a row or a photo's file does."""
        return key_of(table_stamp(self.table), files_stamp(self.table["path"]))

    def split(self, is_query: bool) -> Self:
        return type(self)(self.table.filter(is_query=is_query))


def has_truth(query: PhotoRecord) -> bool:
    return bool(query.landmark) or query.lat is not None
