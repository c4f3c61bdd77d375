"""The reference photos of a region: all that is needed to search them or learn from them again."""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial import KDTree

from placebits_core.arrays import Bools, Floats, Ints, unit
from placebits_core.geography import LocalMap, points_of
from placebits_core.vision.vocabulary import Words

SAME_PLACE_M = 25.0  # photos with no landmark show the same place if taken this close
FEWEST_PLACES = 4  # that a region needs, for a mean over them to say what chance is
NO_ROWS: Ints = np.empty(0, np.int64)
VECTOR_STEPS = 256  # in a length of 1: rounding a long vector to them leaves a quarter of its bytes
VECTORS_A_BLOCK = 4000  # half a gigabyte of VLAD

# Searching needs only the labels, so they are stored apart from the far larger pictures.
LABELS = pl.Schema(
    {
        "photo": pl.String(),
        "landmark": pl.String(),  # empty if it has none
        "group": pl.String(),
        "lat": pl.Float64(),  # NaN if it has none
        "lon": pl.Float64(),
        "in_margin": pl.Boolean(),  # taken outside this region
    }
)
PICTURES = pl.Schema(dict.fromkeys(["words", "word_places", "vector", "thumbnail"], pl.Binary()))
# A feature that shows a point of a cloud. Only an index whose codecs learn from clouds has these,
# in one more column of pictures. Each photo keeps its own, so a cloud shrinks as photos leave.
SIGHTING = np.dtype(
    [("cloud", "<u8"), ("point", "<u4"), ("word", "<i4"), ("xyz", "<f4", 3), ("radius", "<f4")]
)
Sightings = NDArray[np.void]


def picture_row(words: Words, vector: Floats, thumbnail: bytes) -> tuple[bytes, ...]:
    steps = np.clip(np.rint(vector * VECTOR_STEPS), -127, 127).astype(np.int8)
    ids, places = words.ids.astype("<i4").tobytes(), words.places.astype("<f2").tobytes()
    return ids, places, zlib.compress(steps.tobytes(), 1), thumbnail


@dataclass(frozen=True, eq=False)
class References:
    table: pl.DataFrame

    def __len__(self) -> int:
        return self.table.height

    def take(self, rows: Ints) -> Self:
        return type(self)(self.table[rows])

    def thinned(self, most: int) -> Self:
        return type(self)(self.table.gather_every(math.ceil(len(self) / most)))

    def unlabelled(self) -> Self:
        return type(self)(self.table.with_columns(landmark=pl.lit("")))

    def places_among(self, rows: Ints | slice = slice(None)) -> float:
        """About how many landmarks, or distinct spots, these photos show."""
        return round(float((1 / self.peer_counts[rows]).sum()), 6)

    @cached_property
    def own(self) -> Bools:
        """The photos that mark out the region: those taken in it or, if none was, all."""
        inside: Bools = self.located & ~self.table["in_margin"].to_numpy()
        return inside if inside.any() else self.located

    @cached_property
    def lat(self) -> Floats:
        return self.table["lat"].to_numpy()

    @cached_property
    def lon(self) -> Floats:
        return self.table["lon"].to_numpy()

    @cached_property
    def located(self) -> Bools:
        return np.isfinite(self.lat)

    @cached_property
    def points(self) -> Floats:
        return points_of(self.lat, self.lon)

    @cached_property
    def map(self) -> LocalMap | None:
        """The region's own flat map, centred on the box around its own photos."""
        if not self.located.any():
            return None
        lat, lon = self.lat[self.own], self.lon[self.own]
        rough = LocalMap.around(lat, lon)
        xy = np.column_stack(rough.to_metres(lat, lon))
        centre = rough.to_degrees(*(xy.min(axis=0) + xy.max(axis=0)) / 2)
        return LocalMap(*(round(float(degrees), 6) for degrees in centre))

    @cached_property
    def xy(self) -> Floats:
        if self.map is None:
            return np.full((len(self), 2), np.nan)
        return np.column_stack(self.map.to_metres(self.lat, self.lon))

    @cached_property
    def landmarks(self) -> Ints:
        """For each photo, the row of the first photo of its landmark, or -1 if it has none."""
        return self._first_rows("landmark")

    @cached_property
    def groups(self) -> Ints:
        """For each photo, the row of the first photo of its group, which may be itself."""
        first = self._first_rows("group")
        return np.where(first < 0, np.arange(len(self)), first)

    @cached_property
    def peer_counts(self) -> Ints:
        """For each photo, how many show the same landmark or place, itself included."""
        labelled = self.landmarks >= 0
        counts = np.ones(len(self), np.int64)
        counts[labelled] = np.bincount(self.landmarks[labelled])[self.landmarks[labelled]]
        if (by_place := ~labelled & self.located).any():
            points = self.points[by_place]
            counts[by_place] = KDTree(points).query_ball_point(
                points, SAME_PLACE_M, return_length=True
            )
        return counts

    def peers(self, row: int, use_labels: bool = True) -> Ints:
        """The photos that would be a right answer to this one. Like `near`, in rising order."""
        if use_labels and self.landmarks[row] >= 0:
            return self.showing(self.table["landmark"][row])
        return self.near(self.points[row], SAME_PLACE_M) if self.located[row] else NO_ROWS

    def showing(self, landmark: str) -> Ints:
        return self._rows_by_landmark.get(landmark, NO_ROWS)

    def near(self, point: Floats, within_m: float) -> Ints:
        rows, tree = self._located_tree
        near: Ints = rows[tree.query_ball_point(point, within_m, return_sorted=True)]
        return near

    def nearest(self, point: Floats, count: int) -> Ints:
        """The nearest first."""
        rows, tree = self._located_tree
        nearest: Ints = rows[tree.query(point, range(1, min(count, len(rows)) + 1))[1]]
        return nearest

    @cached_property
    def _located_tree(self) -> tuple[Ints, KDTree]:
        return np.flatnonzero(self.located), KDTree(self.points[self.located])

    @cached_property
    def _rows_by_landmark(self) -> dict[str, Ints]:
        groups = self.table.select("landmark").with_row_index().group_by("landmark").agg("index")
        rows = groups["index"].explode().to_numpy().astype(np.int64)
        parts = np.split(rows, groups["index"].list.len().cum_sum()[:-1].to_list())
        return dict(zip(groups["landmark"], parts, strict=True))

    def words(self, row: int) -> Words:
        ids = np.frombuffer(self.table["words"][row], "<i4")
        return Words(ids, np.frombuffer(self.table["word_places"][row], "<f2").reshape(-1, 2))

    def sightings(self, row: int) -> Sightings:
        return np.frombuffer(self._sightings[row] or b"", SIGHTING)

    @cached_property
    def in_cloud(self) -> Bools:
        return self._sightings.is_not_null().to_numpy()

    def flat_landmarks(self) -> list[str]:
        """Those with no photo in any point cloud."""
        landmarks = self.table["landmark"]
        return sorted({*landmarks} - {"", *landmarks.filter(self.in_cloud)})

    @cached_property
    def _sightings(self) -> pl.Series:
        return self.table.get_column("sightings", default=pl.Series([None] * len(self)))

    def word_counts(self, vocabulary_size: int) -> sparse.csr_array:
        """Photos by words."""
        ids = np.frombuffer(b"".join(self.table["words"]), "<i4").copy()
        starts = np.cumulative_sum(self.table["words"].bin.size() // 4, include_initial=True)
        shape = len(self), vocabulary_size
        counts = sparse.csr_array((np.ones(len(ids), np.float32), ids, starts.astype(int)), shape)
        counts.sum_duplicates()
        return counts

    @cached_property
    def vectors(self) -> Floats:
        """Unit rows. That of a featureless photo is zero."""
        steps = np.frombuffer(b"".join(map(zlib.decompress, self.table["vector"])), np.int8)
        return unit(steps.reshape(len(self), -1).astype(np.float32))

    def vectors_through(self, reduce: Callable[[Floats], Floats]) -> Floats:
        """A row for each photo, without all their vectors being in memory at once."""
        blocks = self.table.iter_slices(VECTORS_A_BLOCK)
        return np.vstack([reduce(References(block).vectors) for block in blocks])

    def _first_rows(self, column: str) -> Ints:
        first = pl.int_range(pl.len()).alias("row")
        rows = self.table.select(column, first).select(
            pl.when(pl.col(column) != "").then(pl.col("row").min().over(column)).otherwise(-1)
        )
        return rows.to_series().to_numpy()
