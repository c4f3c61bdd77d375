"""The roll of a built index, and new photos merged into it."""

from functools import partial
from hashlib import sha256

import numpy as np
import polars as pl

from placebits_cloud.building.albums import ALBUM_AND_SLOT, pictures_of
from placebits_cloud.index.index import Index
from placebits_cloud.index.references import References
from placebits_cloud.index.store import Store
from placebits_core.atlas import CITY_WIDE
from placebits_core.errors import PlacebitsError
from placebits_core.execution.parallel import in_parallel

# Either tells a photo. Another release or processor finds slightly different words in the very
# same one, and another JPEG library makes another thumbnail.
FINGERPRINTS = "words", "thumbnail"
SAME_PHOTO_SHARE = 0.4  # of two photos' words together, that both have
ALBUMS_A_TASK, PHOTOS_A_BLOCK = 16, 4096
TEXTS, DEGREES = pl.col("landmark", "group"), pl.col("lat", "lon")
SLOT = pl.int_range(pl.len(), dtype=pl.UInt32).alias("slot")


def stored_roll(index: Index) -> pl.DataFrame:
    """The index's photos, with its regions for albums.

    The city-wide region is preferred, so that storing it again opens few others."""
    regions = index.manifest.regions
    marks = pl.concat(
        index.store.table(region.labels).select("photo", SLOT, album=pl.lit(region.pictures))
        for region in (regions if index.manifest.roll else [regions[CITY_WIDE]])
    )
    marks = marks.unique("photo", keep="first")
    return index.labels().table.join(marks, "photo", maintain_order="left")


def merged(store: Store, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """What the new source does not say stays as it was, like a picture that gains no cloud."""
    old, new = _with_contents(store, old), _with_contents(store, new)
    _refuse_strangers(store, new.join(old, "photo", suffix="_old"))
    is_new_name = ~pl.col("photo").is_in(old["photo"].implode())
    for fingerprint in FINGERPRINTS:
        known = old.select(fingerprint, known="photo").unique(fingerprint, keep="last")
        name = pl.coalesce(pl.when(is_new_name).then("known"), "photo").alias("photo")
        new = new.join(known, fingerprint, "left", maintain_order="left")
        new = new.with_columns(name).drop("known")
    given = new.unique("photo", keep="last", maintain_order=True).with_columns(
        TEXTS.replace("", None),
        DEGREES.fill_nan(None),
        pl.when(is_new_name | pl.col("in_cloud")).then(pl.col(ALBUM_AND_SLOT)),
    )
    both = old.update(given, on="photo", how="full", maintain_order="left_right")
    both = both.drop(*FINGERPRINTS, "in_cloud")
    return both.with_columns(TEXTS.fill_null(""), DEGREES.fill_null(np.nan))


def _with_contents(store: Store, roll: pl.DataFrame) -> pl.DataFrame:
    work, albums = partial(_contents, store), roll["album"].unique().to_list()
    contents = pl.concat(in_parallel(work, albums, "Comparing photos", ALBUMS_A_TASK))
    return roll.join(contents, ALBUM_AND_SLOT, maintain_order="left")


def _contents(store: Store, album: str) -> pl.DataFrame:
    """For each picture: where it is, whether it is in a point cloud, and its fingerprints."""
    pictures = References(store.table(album))
    table, has_words = pictures.table, pl.col("words").bin.size() > 0  # blank photos are all alike
    return table.select(
        SLOT,
        *(pl.when(has_words).then(_digests(table[part])).alias(part) for part in FINGERPRINTS),
        album=pl.lit(album),
        in_cloud=pl.Series(pictures.in_cloud),
    )


def _digests(parts: pl.Series) -> pl.Series:
    digests = [sha256(part).digest()[:12] if part else None for part in parts]
    return pl.Series(digests, dtype=pl.Binary)


def _refuse_strangers(store: Store, namesakes: pl.DataFrame) -> None:
    differing = namesakes.filter(pl.col("words").ne_missing(pl.col("words_old")))
    for block in differing.sort("album_old", "slot_old").iter_slices(PHOTOS_A_BLOCK):
        new = References(pictures_of(store, block))
        old = References(pictures_of(store, block.select(album="album_old", slot="slot_old")))
        for row, name in enumerate(block["photo"]):
            one, other = new.words(row).ids, old.words(row).ids
            if len(np.intersect1d(one, other)) <= SAME_PHOTO_SHARE * len(np.union1d(one, other)):
                raise PlacebitsError(
                    f"The index has a different photo named {name!r}. Rename the new one, or take "
                    "out the old with `placebits remove`."
                )
