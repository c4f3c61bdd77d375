"""The two passes over a collection's photos: one to sample descriptors, one to describe each."""

import logging
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from placebits_cloud.building.albums import by_place, roll_of
from placebits_cloud.building.journal import Journal
from placebits_cloud.building.stored_models import Models, stored_model
from placebits_cloud.index.manifest import Entry, File
from placebits_cloud.index.references import PICTURES, References, picture_row
from placebits_cloud.index.store import Store
from placebits_core.arrays import Bytes
from placebits_core.errors import PlacebitsError, UnreadablePhotoError
from placebits_core.execution.parallel import in_parallel
from placebits_core.execution.sequences import Mapped
from placebits_core.inputs.listing import Listing, PhotoRecord
from placebits_core.vision.description import Description
from placebits_core.vision.features import FeatureSettings
from placebits_core.vision.vocabulary import Vocabulary

SAMPLED_DESCRIPTORS = 1_000_000  # ten for each word of the largest vocabulary
SAMPLED_PHOTOS = 4000
PHOTOS_A_TASK = 8

log = logging.getLogger("placebits")


class Album(Entry):
    file: File
    unreadable: dict[int, str]  # why, by the photo's place in the batch


def sample_descriptors(photos: Listing, settings: FeatureSettings, seed: int) -> Bytes:
    rows = np.sort(np.random.default_rng(seed).permutation(len(photos))[:SAMPLED_PHOTOS])
    records = list(photos.take(rows))
    work = partial(_sample, settings, SAMPLED_DESCRIPTORS // len(records))
    samples = list(in_parallel(work, records, "Finding features", PHOTOS_A_TASK))
    found = [sample for sample in samples if not isinstance(sample, str)]
    if not found:
        raise _nothing_readable(records[0], str(samples[0]))
    if not sum(map(len, found)):
        raise PlacebitsError("No photo has any features: they are all blank or far too small.")
    return np.concatenate(found)


def describe(
    journal: Journal, photos: Listing, models: Models
) -> tuple[References, dict[str, str]]:
    """The roll of the photos, and why each unreadable one was left out."""
    labels = References(photos.table.with_columns(in_margin=False))
    batches = by_place(labels)
    albums = journal.each(
        "Describing photos",
        Mapped(lambda number: (photos.stamp, models, number), range(len(batches))),
        Album,
        partial(_album, journal.store, models),
        Mapped(lambda rows: list(photos.take(rows)), batches),
        still_true=lambda album: not album.unreadable,
    )
    pairs = list(zip(batches, albums, strict=True))
    unread = sorted(
        (rows[at], why) for rows, album in pairs for at, why in album.unreadable.items()
    )
    if len(unread) == len(photos):
        raise _nothing_readable(next(iter(photos)), unread[0][1])
    read = [np.delete(rows, list(album.unreadable)) for rows, album in pairs]
    skipped = {photos.table["photo"][int(row)]: why for row, why in unread}
    return roll_of(labels, [album.file for album in albums], read), skipped


def any_is_readable(photos: Listing) -> bool:
    for record in photos:
        with suppress(UnreadablePhotoError):
            return bool(record.description().megapixels())
    return False


def warn_of_skipped(photos: Listing, skipped: dict[str, str]) -> None:
    for record in photos.named(skipped):
        log.warning("Skipped %s: %s", record.path, skipped[record.name])


def _nothing_readable(example: PhotoRecord, reason: str) -> PlacebitsError:
    return PlacebitsError(f"No photo could be read. For example, {example.path}: {reason}")


def _sample(settings: FeatureSettings, count: int, record: PhotoRecord) -> Bytes | str:
    try:
        features = record.description().features(settings)
    except UnreadablePhotoError as cause:
        return str(cause)
    descriptors = features.descriptors[: Vocabulary.strongest_features]
    return descriptors[
        np.linspace(0, len(descriptors), min(count, len(descriptors)), False, dtype=int)
    ]


def _album(store: Store, models: Models, records: list[PhotoRecord]) -> Album:
    pictures, unreadable = [], {}
    for at, record in enumerate(records):
        try:
            pictures.append(_picture(store, models, record.description()))
        except UnreadablePhotoError as cause:
            unreadable[at] = str(cause)
    file = store.put_table(pl.DataFrame(pictures, PICTURES, orient="row"))
    return Album(file=file, unreadable=unreadable)


def _picture(store: Store, models: Models, photo: Description) -> tuple[bytes, ...]:
    words = photo.under(models.words(store))
    vector = photo.under(stored_model(store, models.embedder)) if models.embedder else np.empty(0)
    return picture_row(words, vector, photo.thumbnail())
