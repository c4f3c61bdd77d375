"""Where a build keeps its photos' pictures, which are too many for memory.

An album is a stored table of pictures. A roll is `References` with no pictures, and in their
place two columns that say where each is: `album` and `slot`.
"""

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from placebits_cloud.index.references import LABELS, References
from placebits_cloud.index.store import Store
from placebits_core.arrays import Ints

ALBUM_AND_SLOT = ["album", "slot"]
MOST_PHOTOS, FEWEST_PHOTOS, FEWEST_ALBUMS = 64, 8, 32  # so that few photos still fill the cores


def by_place(photos: References, size: int | None = None) -> list[Ints]:
    """The rows in batches that were taken near each other, so that a region opens few albums."""
    size = size or min(max(len(photos) // FEWEST_ALBUMS, FEWEST_PHOTOS), MOST_PHOTOS)
    located = np.flatnonzero(photos.located)
    leaf_order = KDTree(photos.points[located]).indices
    rows = np.append(located[leaf_order], np.flatnonzero(~photos.located))
    return np.split(rows, range(size, len(rows), size))


def roll_of(labels: References, albums: list[str], rows: list[Ints]) -> References:
    """The photos that are in an album, in their own order. Each album holds its `rows`."""
    sizes = list(map(len, rows))
    marks = pl.DataFrame(
        {
            "album": pl.Series(albums).gather(np.repeat(np.arange(len(albums)), sizes)),
            "slot": np.concatenate([np.arange(size, dtype=np.uint32) for size in sizes]),
        }
    )
    kept_rows = np.concatenate(rows)
    order = np.argsort(kept_rows)
    return References(labels.table[LABELS.names()][kept_rows[order]].hstack(marks[order]))


def put_in_albums(store: Store, photos: References) -> References:
    """The roll of photos whose pictures are in memory."""
    batches, pictures = by_place(photos), photos.table.drop(LABELS.names())
    return roll_of(photos, [store.put_table(pictures[rows]) for rows in batches], batches)


def pictures_of(store: Store, roll: pl.DataFrame) -> pl.DataFrame:
    parts = roll[ALBUM_AND_SLOT].with_row_index().partition_by("album")
    pictures = pl.concat(_taken_out(store.table(part["album"][0]), part["slot"]) for part in parts)
    return pictures[pl.concat(parts)["index"].arg_sort()]


def with_pictures(store: Store, roll: References) -> References:
    return References(roll.table[LABELS.names()].hstack(pictures_of(store, roll.table)))


def _taken_out(album: pl.DataFrame, slots: pl.Series) -> pl.DataFrame:
    """By way of Python, since polars keeps a whole album in memory for the sake of one row."""
    return pl.DataFrame(album[slots].to_dict(as_series=False), album.schema)
