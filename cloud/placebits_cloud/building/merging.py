"""The roll of a built index, and new photos merged into it."""

from functools import partial
from hashlib import sha256

import numpy as np
import polars as pl

from placebits_cloud.building.albums import SHELF_MARK, pictures_of
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import RegionEntry
from placebits_cloud.index.references import References
from placebits_cloud.index.store import Store
from placebits_core.atlas import CITY_WIDE
from placebits_core.errors import PlacebitsError
from placebits_core.parallel import in_parallel

SAME_PHOTO_SHARE = 0.4  # of two photos' words together, that both have
TEXTS, DEGREES = pl.col("landmark", "group"), pl.col("lat", "lon")


def stored_roll(index: Index) -> pl.DataFrame:
    """The index's photos, with its regions for albums."""
    regions = index.manifest.regions
    holders = regions[CITY_WIDE + 1 :] if index.manifest.roll else regions[: CITY_WIDE + 1]
    marks = pl.concat(
        in_parallel(partial(_region_contents, index.store), holders, "Reading regions")
    )
    return index.labels().table.join(marks.unique("photo"), "photo", maintain_order="left")


def merged(store: Store, old: pl.DataFrame, roll: References) -> pl.DataFrame:
    """What the new source does not say stays as it was, like a picture that gains no cloud."""
    contents = pl.concat(_album_contents(store, album) for album in roll.table["album"].unique())
    new = _under_known_names(
        store, old, roll.table.join(contents, SHELF_MARK, maintain_order="left")
    )
    is_redrawn = pl.col("in_cloud") | ~pl.col("photo").is_in(old["photo"].implode())
    given = new.with_columns(
        TEXTS.replace("", None),
        DEGREES.fill_nan(None),
        pl.when(is_redrawn).then(pl.col(SHELF_MARK)),
    )
    both = old.update(given, on="photo", how="full", maintain_order="left_right")
    return both.with_columns(TEXTS.fill_null(""), DEGREES.fill_null(np.nan))


def _region_contents(store: Store, region: RegionEntry) -> pl.DataFrame:
    return _album_contents(store, region.pictures).hstack(store.table(region.labels)[["photo"]])


def _album_contents(store: Store, album: str) -> pl.DataFrame:
    """For each picture: where it is, a digest of its words if it has any, and if it is in 3D."""
    pictures = References(store.table(album))
    digests = [sha256(words).digest()[:12] if words else None for words in pictures.table["words"]]
    return pictures.table.select(
        album=pl.lit(album),
        slot=pl.int_range(pl.len(), dtype=pl.UInt32),
        digest=pl.Series(digests, dtype=pl.Binary),
        in_cloud=pl.Series(pictures.in_cloud),
    )


def _under_known_names(store: Store, old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    differing = new.join(old, "photo", suffix="_old").filter(
        pl.col("digest").ne_missing(pl.col("digest_old"))
    )
    if differing.height:
        _refuse_strangers(store, differing["photo"], old, new)
    known = old.drop_nulls("digest").unique("digest", keep="last").select("digest", known="photo")
    is_new_name = ~pl.col("photo").is_in(old["photo"].implode())
    name = pl.coalesce(pl.when(is_new_name).then("known"), "photo")
    renamed = new.join(known, "digest", "left", maintain_order="left").with_columns(photo=name)
    return renamed.drop("known").unique("photo", keep="last", maintain_order=True)


def _refuse_strangers(store: Store, names: pl.Series, *rolls: pl.DataFrame) -> None:
    """Another release or processor finds slightly different words in the very same photo."""
    for name in names:
        one, other = (
            References(pictures_of(store, roll.filter(photo=name))).words(0).ids for roll in rolls
        )
        if len(np.intersect1d(one, other)) <= SAME_PHOTO_SHARE * len(np.union1d(one, other)):
            raise PlacebitsError(
                f"The index has a different photo named {name!r}. Rename the new one, or take "
                "out the old with `placebits remove`."
            )
