"""The two passes over a collection's photos: one to sample descriptors, one to describe each."""

import logging
import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from placebits_cloud.index.references import LABELS, PICTURES, References, picture_row
from placebits_cloud.index.store import Store
from placebits_core.arrays import Bytes
from placebits_core.description import Description, Model
from placebits_core.errors import PlacebitsError, UnreadablePhotoError
from placebits_core.features import FeatureSettings
from placebits_core.listing import PhotoRecord
from placebits_core.models import parse_model
from placebits_core.parallel import in_parallel
from placebits_core.vocabulary import Vocabulary

MAX_PHOTOS = 50_000  # a build holds them all in memory
SAMPLED_DESCRIPTORS = 1_000_000  # ten for each word of the largest vocabulary
SAMPLED_PHOTOS = 4000
PHOTOS_A_TASK = 8

log = logging.getLogger("placebits")


def refuse_too_many(photos: int) -> None:
    if photos > MAX_PHOTOS:
        raise PlacebitsError(
            f"An index holds at most {MAX_PHOTOS:,} photos, and this one would have {photos:,}. "
            "Use fewer, or build one for each part of the city."
        )


def sample_descriptors(
    records: Sequence[PhotoRecord], settings: FeatureSettings, seed: int
) -> Bytes:
    rows = np.sort(np.random.default_rng(seed).permutation(len(records))[:SAMPLED_PHOTOS])
    photos = [records[row].description() for row in rows]
    work = partial(_sample, settings, SAMPLED_DESCRIPTORS // len(photos))
    samples = list(in_parallel(work, photos, "Finding features", PHOTOS_A_TASK))
    found = [sample for sample in samples if not isinstance(sample, str)]
    if not found:
        raise _nothing_readable(records[rows[0]], str(samples[0]))
    if not sum(map(len, found)):
        raise PlacebitsError("No photo has any features: they are all blank or far too small.")
    return np.concatenate(found)


def describe(
    records: Sequence[PhotoRecord], store: Store, vocabulary: str, embedder: str | None
) -> tuple[References, dict[str, str]]:
    """The photos as references, and why each unreadable one was left out."""
    work = partial(_picture, store, vocabulary, embedder)
    photos = [record.description() for record in records]
    rows, skipped = [], {}
    for record, picture in zip(
        records, in_parallel(work, photos, "Describing photos", PHOTOS_A_TASK), strict=True
    ):
        if isinstance(picture, str):
            log.warning("Skipped %s: %s", record.path, picture)
            skipped[record.name] = picture
            continue
        lat, lon = (
            math.nan if degrees is None else degrees for degrees in (record.lat, record.lon)
        )
        rows.append((record.name, record.landmark, record.group, lat, lon, False, *picture))
    if not rows:
        raise _nothing_readable(records[0], skipped[records[0].name])
    return References(pl.DataFrame(rows, {**LABELS, **PICTURES}, orient="row")), skipped


def _nothing_readable(example: PhotoRecord, reason: str) -> PlacebitsError:
    return PlacebitsError(f"No photo could be read. For example, {example.path}: {reason}")


def _sample(settings: FeatureSettings, count: int, photo: Description) -> Bytes | str:
    try:
        descriptors = photo.features(settings).descriptors[: Vocabulary.strongest_features]
    except UnreadablePhotoError as cause:
        return str(cause)
    return descriptors[
        np.linspace(0, len(descriptors), min(count, len(descriptors)), False, dtype=int)
    ]


def _picture(
    store: Store, vocabulary: str, embedder: str | None, photo: Description
) -> tuple[bytes, ...] | str:
    try:
        words = photo.under(stored_model(store, vocabulary))
        vector = photo.under(stored_model(store, embedder)) if embedder else np.empty(0)
        thumbnail = photo.thumbnail()
    except UnreadablePhotoError as cause:
        return str(cause)
    return picture_row(words, vector, thumbnail)


@lru_cache(maxsize=2)  # so that a worker parses each model once, not once a task
def stored_model(store: Store, file: str) -> Model[Any]:
    return parse_model(store.read(file))
