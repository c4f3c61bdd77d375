"""Adding photos to an index and removing them.

The regions, models, word weights and calibration stay as the last full build left them. So only
the regions whose photos change are learnt again, and phones elsewhere keep their codebooks.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from scipy.spatial import KDTree

from placebits_cloud.building.build import sole_writer, store_regions, with_shards
from placebits_cloud.building.describing import describe, refuse_too_many
from placebits_cloud.building.surveying import Surveyor, name_flat_landmarks
from placebits_cloud.index.index import Index
from placebits_cloud.index.references import References
from placebits_core.collection import read_references
from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.geography import points_of
from placebits_core.listing import PhotoRecord

FARTHEST_ADDITION_M = 5000.0  # beyond it, a photo would stretch its region's grid out of use
TEXTS, DEGREES = pl.col("landmark", "group"), pl.col("lat", "lon")


@dataclass(frozen=True)
class Change:
    index: Index
    photos: int  # added or removed
    regions_relearnt: list[int]
    skipped: dict[str, str]


def add_photos(folder: Path, source: Path) -> Change:
    """A photo that is there already, by any name, takes any landmark or position given now."""
    records = read_references(source)
    with sole_writer(Index.open(folder).folder):
        index = Index.open(folder)  # again, now that nobody can replace it
        manifest, old = index.manifest, index.references()
        surveyor = Surveyor(records, manifest.use_labels) if old.surveyed else None
        refuse_too_many(len({*old.table["photo"], *(record.name for record in records)}))
        _refuse_distant(records, old)
        new, skipped = describe(records, index.store, manifest.vocabulary, manifest.embedder)
        if surveyor:
            new = surveyor.survey(new, index.store, manifest.vocabulary)
        table = _merged(old.table, new.table)
        name_flat_landmarks(References(table))
        return Change(*_publish(index, table, len(table) - len(old)), skipped)


def remove_photos(folder: Path, names: Sequence[str]) -> Change:
    """Each name is a photo's, as searches give it, or a landmark's."""
    with sole_writer(Index.open(folder).folder):
        index = Index.open(folder)
        old = index.references().table
        known = {*old["photo"], *old["landmark"]} - {""}
        for name in names:
            if name not in known:
                raise unknown_name("photo or landmark", name, known)
        table = old.remove(pl.col("photo").is_in(names) | pl.col("landmark").is_in(names))
        if table.is_empty():
            raise PlacebitsError(f"That would leave {folder} with no photos. Delete it instead.")
        return Change(*_publish(index, table, len(old) - len(table)), {})


def _merged(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    if (
        namesakes := old.join(new, "photo").filter(pl.col("words") != pl.col("words_right"))
    ).height:
        raise PlacebitsError(
            f"The index has a different photo named {namesakes['photo'][0]!r}. Rename the new "
            "one, or take out the old with `placebits remove`."
        )
    names, known = set(old["photo"]), dict(old.select("words", "photo").rows())
    renamed = [
        known.get(words, name) if words and name not in names else name
        for name, words in new.select("photo", "words").rows()
    ]
    # What the new source does not say is left as it was, not erased.
    given = new.with_columns(
        pl.Series("photo", renamed), TEXTS.replace("", None), DEGREES.fill_nan(None)
    ).unique("photo", keep="last", maintain_order=True)
    merged = old.update(given, on="photo", how="full", maintain_order="left_right")
    return merged.with_columns(TEXTS.fill_null(""), DEGREES.fill_null(np.nan))


def _refuse_distant(records: Sequence[PhotoRecord], old: References) -> None:
    located = [record for record in records if record.lat is not None]
    if located and old.located.any():
        lat, lon = np.array([(record.lat, record.lon) for record in located]).T
        distances_m = KDTree(old.points[old.located]).query(points_of(lat, lon))[0]
        if distances_m.max() > FARTHEST_ADDITION_M:
            raise PlacebitsError(
                f"{located[distances_m.argmax()].name} is {distances_m.max() / 1000:,.0f} km "
                "from the nearest photo in the index. Correct its position, or build again with "
                "all the photos, so that its area gets regions of its own."
            )


def _publish(index: Index, table: pl.DataFrame, photos: int) -> tuple[Index, int, list[int]]:
    fresh = store_regions(index.store, index.catalog.atlas, References(table))
    regions = [
        old if (old.labels, old.pictures) == (new.labels, new.pictures) else new
        for old, new in zip(index.manifest.regions, fresh, strict=True)
    ]
    changed = with_shards(index.with_changes(regions=regions))
    changed.manifest.publish(index.folder)
    return changed, photos, [number for number, region in enumerate(regions) if not region.shards]
