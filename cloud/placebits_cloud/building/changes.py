"""Adding photos to an index and removing them.

The regions, models, word weights and calibration stay as the last full build left them. So only
the regions whose photos change are learnt again, and phones elsewhere keep their codebooks.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import polars as pl
from scipy.spatial import KDTree

from placebits_cloud.building.albums import ALBUM_AND_SLOT
from placebits_cloud.building.build import publish
from placebits_cloud.building.describing import describe, warn_of_skipped
from placebits_cloud.building.dividing import store_regions, store_roll
from placebits_cloud.building.journal import Journal
from placebits_cloud.building.limits import refuse_too_many
from placebits_cloud.building.merging import merged, stored_roll
from placebits_cloud.building.options import GENERATED
from placebits_cloud.building.stored_models import Models
from placebits_cloud.building.surveying import Surveyor, name_flat_landmarks
from placebits_cloud.building.teaching import with_shards
from placebits_cloud.index.index import Index
from placebits_cloud.index.references import References
from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.execution.parallel import without_workers
from placebits_core.files import sole_writer
from placebits_core.inputs.collection import list_references
from placebits_core.inputs.generated_collection import GeneratedCollection

FARTHEST_ADDITION_M = 5000.0  # beyond it, a photo would stretch its region's grid out of use
FEW_PHOTOS, FEW_ADDED = 500, 50  # a change to such an index takes about a second
MOST_COMPARED = 20_000  # names, those nearest in the alphabet, to find what a wrong one meant


@dataclass(frozen=True)
class Change:
    index: Index
    photos: int  # added or removed
    regions_relearnt: list[int]
    skipped: dict[str, str]


def add_photos(folder: Path, source: Path) -> Change:
    """A photo that is there already, by any name, takes any landmark or position given now."""
    photos = list_references(source)
    with _changing(folder, len(photos)) as index:
        manifest, store, journal = index.manifest, index.store, Journal(index.store)
        if (manifest.features == GENERATED) != bool(GeneratedCollection.named(source)):
            raise PlacebitsError("One index cannot hold both real and generated photos.")
        surveyor = Surveyor(photos, manifest.use_labels) if manifest.surveyed else None
        old = stored_roll(index)
        both = pl.concat(part["photo", "landmark", "lat"] for part in (old, photos.table))
        refuse_too_many(both.unique("photo"), manifest.surveyed)
        _refuse_distant(References(photos.table), References(old))
        new, skipped = describe(journal, photos, Models.of(manifest))
        warn_of_skipped(photos, skipped)
        if surveyor:
            new = surveyor.surveyed_roll(new, store, manifest.vocabulary)
        table = merged(store, old, new.table)
        changed, relearnt = _publish(journal, index, old, table)
        name_flat_landmarks(changed)
        return Change(changed, len(table) - len(old), relearnt, skipped)


def remove_photos(folder: Path, names: Sequence[str]) -> Change:
    """Each name is a photo's, as searches give it, or a landmark's."""
    with _changing(folder) as index:
        old = stored_roll(index)
        _refuse_unknown(names, old)
        table = old.remove(pl.any_horizontal(pl.col("photo", "landmark").is_in(names)))
        if table.is_empty():
            raise PlacebitsError(f"That would leave {folder} with no photos. Delete it instead.")
        changed, relearnt = _publish(Journal(index.store), index, old, table)
        return Change(changed, len(old) - len(table), relearnt, {})


@contextmanager
def _changing(folder: Path, added: int = 0) -> Iterator[Index]:
    with sole_writer(Index.open(folder).folder):
        index = Index.open(folder)  # again, now that nobody can replace it
        few = added <= FEW_ADDED and index.manifest.everyone.photos <= FEW_PHOTOS
        with without_workers(few and not index.manifest.surveyed):
            yield index


def _refuse_unknown(names: Sequence[str], roll: pl.DataFrame) -> None:
    known = pl.concat([roll["photo"], roll["landmark"]]).replace("", None).drop_nulls().unique()
    asked = pl.Series(names, dtype=pl.String)
    if len(unknown := asked.filter(~asked.is_in(known.implode()))):
        before = (known < unknown[0]).sum()
        nearby = known.sort().head(int(before) + MOST_COMPARED // 2).tail(MOST_COMPARED)
        raise unknown_name("photo or landmark", unknown[0], nearby)


def _refuse_distant(new: References, old: References) -> None:
    if new.located.any() and old.located.any():
        distances_m = KDTree(old.points[old.located]).query(new.points[new.located])[0]
        if distances_m.max() > FARTHEST_ADDITION_M:
            name = new.table["photo"].filter(new.located)[int(distances_m.argmax())]
            raise PlacebitsError(
                f"{name} is {distances_m.max() / 1000:,.0f} km from the nearest photo in the "
                "index. Correct its position, or build again with all the photos, so that its "
                "area gets regions of its own."
            )


def _publish(
    journal: Journal, index: Index, old: pl.DataFrame, new: pl.DataFrame
) -> tuple[Index, list[int]]:
    """The changed index, and the regions that were learnt again."""
    roll, before = References(new), index.manifest.regions
    redrawn = new.join(old, ALBUM_AND_SLOT, "anti")["photo"]
    is_redrawn = new["photo"].is_in(redrawn.implode()).to_numpy()
    fresh = store_regions(journal, index.catalog.atlas, roll, before, is_redrawn)
    regions = [
        was if (was.labels, was.pictures) == (now.labels, now.pictures) else now
        for was, now in zip(before, fresh, strict=True)
    ]
    manifest = index.manifest.holding(regions, store_roll(index.store, roll, regions))
    changed = publish(journal, with_shards(journal, Index(index.folder, manifest)))
    return changed, [number for number, region in enumerate(regions) if not region.shards]
