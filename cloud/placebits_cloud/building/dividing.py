"""From a roll of photos to regions, each with its own copy of its photos."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from pydantic import Field
from scipy import sparse

from placebits_cloud.building.albums import pictures_of
from placebits_cloud.building.journal import Journal
from placebits_cloud.building.limits import refuse_crowded
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.building.word_statistics import cell_looks, city_idf
from placebits_cloud.index.manifest import Entry, File, RegionEntry, RollEntry
from placebits_cloud.index.references import LABELS, References
from placebits_cloud.index.store import Store
from placebits_cloud.learn.membership import region_members
from placebits_cloud.learn.regions import cell_numbers, learn_atlas
from placebits_core.arrays import Bools
from placebits_core.atlas import CITY_WIDE, Atlas
from placebits_core.execution.sequences import Mapped
from placebits_core.stamps import key_of, table_stamp
from placebits_proto import codebook_pb2 as pb


class Borders(Entry):
    idf: File
    atlas_hex: str

    @property
    def atlas(self) -> pb.Atlas:
        return pb.Atlas.FromString(bytes.fromhex(self.atlas_hex))


class Division(Entry):
    """All of an index that does not depend on its codecs."""

    borders: Borders
    regions: list[RegionEntry]
    roll: RollEntry | None
    located: bool
    skipped: dict[str, str] = Field(default_factory=dict)


def divide(journal: Journal, roll: References, words: int, options: BuildOptions) -> Division:
    # A search sums a landmark's chance fastest when its photos are side by side.
    firsts = np.where(roll.landmarks < 0, np.arange(len(roll)), roll.landmarks)
    roll = roll.take(np.argsort(firsts, kind="stable"))
    step = "borders", table_stamp(roll.table), words, options.for_regions
    borders = journal.once(step, Borders, lambda: _borders(journal.store, roll, words, options))
    regions = store_regions(journal, Atlas.from_message(borders.atlas), roll)
    return Division(
        borders=borders,
        regions=regions,
        roll=store_roll(journal.store, roll, regions),
        located=bool(roll.located.any()),
    )


def store_regions(
    journal: Journal,
    atlas: Atlas,
    roll: References,
    old: Sequence[RegionEntry] = (),
    is_redrawn: Bools | None = None,
) -> list[RegionEntry]:
    """The regions by number. An `old` one stays, shards and all, if its photos are as they were:
    it has the same labels, and none of them `is_redrawn`, which is to have a new picture."""
    members = region_members(atlas, roll)
    refuse_crowded(roll, max((region.rows for region in members.values()), key=len))

    def photos_of(region: int) -> pl.DataFrame:
        rows, in_margin = members[region]
        return roll.table[rows].with_columns(in_margin=pl.Series(in_margin))

    def is_unchanged(region: int) -> bool:
        if is_redrawn is not None and is_redrawn[members[region].rows].any():
            return False
        return photos_of(region)[LABELS.names()].equals(journal.store.table(old[region].labels))

    regions = {number: entry for number, entry in enumerate(old) if is_unchanged(number)}
    changed = [number for number in range(len(members)) if number not in regions]
    city = key_of(table_stamp(roll.table), atlas.to_message().SerializeToString())
    steps, work = [(city, number) for number in changed], partial(_stored, journal.store)
    stored = journal.each("Storing regions", steps, RegionEntry, work, Mapped(photos_of, changed))
    regions |= zip(changed, stored, strict=True)
    return [regions[number] for number in range(len(members))]


def store_roll(store: Store, roll: References, regions: Sequence[RegionEntry]) -> RollEntry | None:
    """The labels of all the photos, unless the city-wide region has them."""
    if regions[CITY_WIDE].photos == len(roll):
        return None
    return RollEntry(photos=len(roll), labels=store.put_table(roll.table[LABELS.names()]))


def _borders(store: Store, roll: References, words: int, options: BuildOptions) -> Borders:
    idf = store.put_array(city_idf(store, roll, words))
    if options.visual_regions and roll.located.any():
        looks = cell_looks(store, roll, idf)
    else:
        looks = sparse.csr_array((cell_numbers(roll).max() + 1, words))
    atlas = learn_atlas(roll if options.use_labels else roll.unlabelled(), looks, options.regions)
    return Borders(idf=idf, atlas_hex=atlas.to_message().SerializeToString().hex())


def _stored(store: Store, photos: pl.DataFrame) -> RegionEntry:
    labels, pictures = map(store.put_table, [photos[LABELS.names()], pictures_of(store, photos)])
    return RegionEntry(photos=len(photos), labels=labels, pictures=pictures)
