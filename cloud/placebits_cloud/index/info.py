"""What an index holds, in figures."""

from dataclasses import dataclass

import polars as pl

from placebits_cloud.index.index import Index


@dataclass(frozen=True)
class CodecInfo:
    codec: str
    budget_bits: int | None
    codebook_bytes: float  # the mean for a region
    bootstrap_bytes: int  # what a new phone downloads once


@dataclass(frozen=True)
class CloudInfo:
    photos_in_3d: int
    landmarks_in_3d: int
    landmarks_in_2d: int  # these did not reconstruct


@dataclass(frozen=True)
class IndexInfo:
    format: int
    version: str
    photos: int
    photos_with_position: int
    landmarks: int
    regions: int
    features: str
    words: int
    disk_bytes: int
    codecs: list[CodecInfo]  # the default first
    point_clouds: CloudInfo | None  # if a codec learns from them


def info_of(index: Index) -> IndexInfo:
    manifest, photos = index.manifest, index.labels()
    return IndexInfo(
        format=manifest.format,
        version=index.version,
        photos=len(photos),
        photos_with_position=int(photos.located.sum()),
        landmarks=len(photos.table.filter(pl.col("landmark") != "")["landmark"].unique()),
        regions=len(index.catalog.atlas.regions),
        features=manifest.features,
        words=index.vocabulary.size,
        disk_bytes=sum(map(index.store.size, set(manifest.files()))),
        codecs=[
            CodecInfo(codec, entry.bits, index.codebook_bytes(codec), index.bootstrap_bytes(codec))
            for codec, entry in manifest.codecs.items()
        ],
        point_clouds=_cloud_info(index),
    )


def _cloud_info(index: Index) -> CloudInfo | None:
    if not index.manifest.surveyed:
        return None
    photos = index.references()
    in_3d = {*photos.table["landmark"].filter(photos.in_cloud)} - {""}
    return CloudInfo(int(photos.in_cloud.sum()), len(in_3d), len(photos.flat_landmarks()))
