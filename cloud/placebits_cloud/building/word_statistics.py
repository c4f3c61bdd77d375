"""The two sums over all of a city's words, each taken a batch of photos at a time."""

from functools import partial

import numpy as np
import polars as pl
from scipy import sparse

from placebits_cloud.building.albums import ALBUM_AND_SLOT, by_place, pictures_of
from placebits_cloud.index.references import References
from placebits_cloud.index.store import Store
from placebits_cloud.learn.regions import cell_numbers
from placebits_cloud.learn.weights import idf_of, tf_idf
from placebits_core.arrays import Floats, Ints, turns
from placebits_core.execution.parallel import in_parallel
from placebits_core.execution.sequences import Mapped

PHOTOS_A_TASK = 4096
LOOK_ENTRIES = 10_000_000  # for all cells together: the more cells, the fewer words each keeps


def city_idf(store: Store, roll: References, words: int) -> Floats:
    batches = Mapped(roll.table[ALBUM_AND_SLOT].__getitem__, by_place(roll, PHOTOS_A_TASK))
    having = sum(in_parallel(partial(_photos_having, store, words), batches, "Weighing words"))
    return idf_of(having, len(roll))


def cell_looks(store: Store, roll: References, idf: str) -> sparse.csr_array:
    """Cells by words: the heaviest of the summed histograms of the photos taken in each."""
    cells = cell_numbers(roll)
    count, marks = cells.max() + 1, roll.table[ALBUM_AND_SLOT].with_columns(cell=cells)
    batches = [rows[cells[rows] >= 0] for rows in by_place(roll, PHOTOS_A_TASK)]
    work = partial(_looks, store, idf, LOOK_ENTRIES // count)
    tasks = Mapped(marks.__getitem__, [rows for rows in batches if len(rows)])
    entries = in_parallel(work, tasks, "Comparing streets")
    cell, word, weight = map(np.concatenate, zip(*entries, strict=True))
    return sparse.csr_array((weight, (cell, word)), (count, len(store.array(idf))))


def _photos_having(store: Store, words: int, batch: pl.DataFrame) -> Ints:
    counts = References(pictures_of(store, batch)).word_counts(words)
    return np.bincount(counts.indices, minlength=words)


def _looks(store: Store, idf: str, most: int, batch: pl.DataFrame) -> tuple[Ints, Ints, Floats]:
    weights = store.array(idf)
    histograms = tf_idf(References(pictures_of(store, batch)).word_counts(len(weights)), weights)
    cells, photos = batch["cell"].to_numpy(), np.arange(len(batch), dtype=np.int32)
    sums = (
        sparse.csr_array((np.ones(len(batch), np.float32), (cells, photos))) @ histograms
    ).tocoo()
    heaviest_first = np.argsort(-sums.data, kind="stable")
    kept = heaviest_first[turns(sums.row[heaviest_first]) < most]
    return sums.row[kept], sums.col[kept], sums.data[kept]
