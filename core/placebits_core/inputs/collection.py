"""A user's photos: a folder with a sub-folder for each landmark, or a CSV manifest."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from placebits_core.errors import PlacebitsError
from placebits_core.inputs.generated_collection import GeneratedCollection
from placebits_core.inputs.listing import Listing, PhotoRecord
from placebits_core.inputs.manifests import read_manifest
from placebits_core.inputs.paths import relative_name
from placebits_core.vision.photos import exif_position

PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".heic", ".heif", ".hif", ".png", ".webp"}
PHOTO_SUFFIXES |= {".tif", ".tiff"}
# These cannot be decoded. They are listed so that a build names them, not drops them unsaid.
PHOTO_SUFFIXES |= {".avif", ".bmp", ".gif", ".jxl"}
JUNK_PREFIXES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")


def list_photos(source: Path) -> Listing:
    """Every photo of a manifest, in its order, or of a folder, in order of name."""
    return _with_exif_positions(_listed(source))


def list_references(source: Path) -> Listing:
    """The photos to build an index from: all that are not marked as queries."""
    if references := _listed(source).split(is_query=False):
        return _with_exif_positions(references)
    raise PlacebitsError(
        f"Every photo in {source} is a query. Write 'reference' in the 'split' column of those "
        "to build from."
    )


def read_collection(source: Path) -> list[PhotoRecord]:
    return list(list_photos(source))


def read_references(source: Path) -> list[PhotoRecord]:
    return list(list_references(source))


def read_queries(source: Path) -> list[PhotoRecord]:
    """The photos to search with."""
    if queries := _listed(source).split(is_query=True):
        return list(_with_exif_positions(queries))
    raise PlacebitsError(
        f"No photo in {source} is marked as a query. Write a manifest that holds some out, with "
        "`placebits split`, and build the index from it. Or put 'query' in a 'split' column."
    )


def _listed(source: Path) -> Listing:
    if generated := GeneratedCollection.named(source):
        return generated.listing()
    if source.is_dir():
        return _read_folder(source)
    if source.suffix.lower() in PHOTO_SUFFIXES:
        raise PlacebitsError(f"{source} is one photo. Give a folder of photos or a CSV manifest.")
    return read_manifest(source)


def _with_exif_positions(photos: Listing) -> Listing:
    positions = photos.table["lat", "lon"].to_numpy(writable=True)
    unplaced = np.flatnonzero(np.isnan(positions[:, 0]))
    for row, path in zip(unplaced, photos.table["path"][unplaced], strict=True):
        positions[row] = exif_position(Path(os.fsdecode(path))) or np.nan
    return Listing(photos.table.with_columns(lat=positions[:, 0], lon=positions[:, 1]))


def _read_folder(source: Path) -> Listing:
    folder = source.resolve()
    named = sorted((relative_name(path, folder), path) for path in _photo_files(folder))
    if not named:
        raise PlacebitsError(f"{source} holds no JPEG, HEIC, PNG, WebP or TIFF photos.")
    return Listing.of(
        PhotoRecord(path, name, name.split("/")[0] if "/" in name else "", None, None, False, "")
        for name, path in named
    )


def _photo_files(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up the tree
        return
    try:
        entries = [path for path in folder.iterdir() if not path.name.startswith(JUNK_PREFIXES)]
    except OSError as error:
        raise PlacebitsError(f"Cannot list {folder}: {error.strerror}.") from error
    for path in entries:
        if path.is_dir():
            yield from _photo_files(path, above | {real})
        elif path.suffix.lower() in PHOTO_SUFFIXES:
            yield path
