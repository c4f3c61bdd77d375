"""How large an index may be."""

import numpy as np
import polars as pl

from placebits_cloud.index.references import References
from placebits_cloud.learn.membership import MAX_REGION_PHOTOS
from placebits_cloud.learn.regions import cell_numbers
from placebits_core.arrays import Ints
from placebits_core.errors import PlacebitsError

MAX_PHOTOS = 10_000_000  # a build holds their labels in memory
MAX_UNPLACED = 1000  # in an index too large for one region, since every region takes a copy


def refuse_too_many(photos: pl.DataFrame, in_3d: bool) -> None:
    """Needs only each photo's `landmark` and `lat`, so it costs no work."""
    if len(photos) > (most := MAX_REGION_PHOTOS if in_3d else MAX_PHOTOS):
        raise PlacebitsError(
            f"An index{' with point clouds' * in_3d} holds at most {most:,} photos, and this one "
            f"would have {len(photos):,}. Use fewer, or build one for each part of the city."
        )
    if len(photos) > MAX_REGION_PHOTOS:
        located = pl.col("lat").is_not_nan()
        by_landmark = located.any().over("landmark") & (pl.col("landmark") != "")
        if (unplaced := photos.select(~(located | by_landmark)).sum().item()) > MAX_UNPLACED:
            raise PlacebitsError(
                f"{unplaced:,} photos have no position, nor a landmark that has one. An index of "
                f"over {MAX_REGION_PHOTOS:,} photos may have {MAX_UNPLACED:,} such. Give them "
                "'lat' and 'lon', or leave them out."
            )


def refuse_crowded_cell(photos: References) -> None:
    """No border divides a cell, so this is known before any work."""
    if photos.located.sum() > MAX_REGION_PHOTOS:
        cells = cell_numbers(photos)
        refuse_crowded(photos, np.flatnonzero(cells == np.bincount(cells[cells >= 0]).argmax()))


def refuse_crowded(photos: References, rows: Ints) -> None:
    if len(rows) > MAX_REGION_PHOTOS:
        raise PlacebitsError(
            f"A region holds at most {MAX_REGION_PHOTOS:,} photos, and that of "
            f"{photos.table['photo'][int(rows[len(rows) // 2])]} would have {len(rows):,}. Use "
            "fewer photos of that place, or build with more --regions."
        )
