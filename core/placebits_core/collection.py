"""A user's photos: a folder with a sub-folder for each landmark, or a CSV manifest."""

import os
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path, PureWindowsPath

import numpy as np

from placebits_core.arrays import Bools, Floats
from placebits_core.coordinates import (
    POSITION_HEADINGS,
    impossible,
    read_positions,
    why_impossible,
)
from placebits_core.errors import PlacebitsError, unknown_name
from placebits_core.generated_collection import GeneratedCollection
from placebits_core.listing import Listing, PhotoRecord
from placebits_core.photos import exif_position
from placebits_core.reading import folded
from placebits_core.tables import Headings, Table, read_table

HEADINGS: Headings = {
    "path": (
        *("path", "filepath", "imagepath", "photopath", "sourcefile", "filename", "file"),
        *("image", "photo", "imagename", "img"),
    ),
    "landmark": ("landmark", "landmarks", "landmarkname", "landmarkid", "label", "place"),
    **POSITION_HEADINGS,
    "split": ("split",),
    "group": ("group", "groupid", "sequenceid"),
}
IS_QUERY = {
    **dict.fromkeys(["query", "queries", "test"], True),
    **dict.fromkeys(["reference", "references", "ref", "train", "database", "gallery"], False),
}
PHOTO_SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".heic", ".heif", ".hif", ".png", ".webp"}
PHOTO_SUFFIXES |= {".tif", ".tiff"}
# These cannot be decoded. They are listed so that a build names them, not drops them unsaid.
PHOTO_SUFFIXES |= {".avif", ".bmp", ".gif", ".jxl"}
JUNK_PREFIXES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
SAME_TOWN_DEGREES = 0.2
PHOTOS_TO_CROSS_CHECK = 5


def list_photos(source: Path) -> Listing:
    """Every photo of a manifest, in its order, or of a folder, in order of name."""
    if generated := GeneratedCollection.named(source):
        return generated.listing()
    records = _read_folder(source) if source.is_dir() else _read_manifest(source)
    return Listing.of(_with_exif_position(r) if r.lat is None else r for r in records)


def list_references(source: Path) -> Listing:
    """The photos to build an index from: all that are not marked as queries."""
    if references := list_photos(source).split(is_query=False):
        return references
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
    if queries := list(list_photos(source).split(is_query=True)):
        return queries
    raise PlacebitsError(
        f"No photo in {source} is marked as a query. Write a manifest that holds some out, with "
        "`placebits split`, and build the index from it. Or put 'query' in a 'split' column."
    )


def _with_exif_position(record: PhotoRecord) -> PhotoRecord:
    position = exif_position(record.path)
    return replace(record, lat=position[0], lon=position[1]) if position else record


def relative_name(path: Path, folder: Path) -> str:
    """Valid text that is the same on every system, whatever bytes the file's name has."""
    try:
        relative = os.path.relpath(path, folder)
    except ValueError:  # on another Windows drive
        relative = str(path)
    text = os.fsencode(relative.replace(os.sep, "/")).decode(errors="backslashreplace")
    return unicodedata.normalize("NFC", text)


def _read_folder(source: Path) -> list[PhotoRecord]:
    folder = source.resolve()
    named = sorted((relative_name(path, folder), path) for path in _photo_files(folder))
    if not named:
        raise PlacebitsError(f"{source} holds no JPEG, HEIC, PNG, WebP or TIFF photos.")
    return [
        PhotoRecord(path, name, name.split("/")[0] if "/" in name else "", None, None, False, "")
        for name, path in named
    ]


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


def _read_manifest(source: Path) -> list[PhotoRecord]:
    if source.suffix.lower() in PHOTO_SUFFIXES:
        raise PlacebitsError(f"{source} is one photo. Give a folder of photos or a CSV manifest.")
    table = read_table(source, HEADINGS, required=[["path"]])
    folder = source.parent.resolve()
    paths = _paths(table, folder)
    lat, lon = _positions(table, paths)
    landmarks, groups, is_query = table.labels("landmark"), table.labels("group"), _splits(table)
    first: dict[Path, tuple[int, PhotoRecord]] = {}
    for row, path in enumerate(paths):
        north, east = (None, None) if np.isnan(lat[row]) else (float(lat[row]), float(lon[row]))
        name = relative_name(path, folder)
        record = PhotoRecord(path, name, landmarks[row], north, east, is_query[row], groups[row])
        line, earlier = first.setdefault(path, (table.lines[row], record))
        if earlier != record:
            raise table.error(row, f"{name} is also on line {line}, with other values. Keep one.")
    return [record for _, record in first.values()]


def _splits(table: Table) -> list[bool]:
    splits = [folded(label) for label in table.labels("split")]
    for row, split in enumerate(splits):
        if split and split not in IS_QUERY:
            raise table.error(row, str(unknown_name("split", split, ["query", "reference"])))
    return [IS_QUERY.get(split, False) for split in splits]


def _paths(table: Table, folder: Path) -> list[Path]:
    cells = table.text("path")
    if "" in cells:
        raise table.error(cells.index(""), "the row has no path. Give one, or delete the row.")
    listing = cache(_listing)
    return [_locate(cell, folder, listing) for cell in cells]


def _listing(folder: Path) -> dict[str, str]:
    try:
        return {folded(path.name): path.name for path in sorted(folder.iterdir())}
    except OSError:
        return {}


def _locate(cell: str, folder: Path, listing: Callable[[Path], dict[str, str]]) -> Path:
    """The file that a cell means, though the manifest was written on another system."""
    written = Path(os.path.normpath(folder / cell.replace("\\", "/")))
    if os.path.lexists(written):
        return written
    candidates = [written]
    if (windows := PureWindowsPath(cell)).drive:  # the photos have moved along with the manifest
        candidates = [folder.joinpath(*windows.parts[n:]) for n in range(1, len(windows.parts))]
    for candidate in candidates:
        # Windows and macOS take a name in any letter case, and store accents differently.
        path = Path(candidate.anchor)
        for part in candidate.parts[1:]:
            path /= part if os.path.lexists(path / part) else listing(path).get(folded(part), part)
        if os.path.lexists(path):
            return path
    return written


def _positions(table: Table, paths: list[Path]) -> tuple[Floats, Floats]:
    lat, lon = read_positions(table)
    for row in np.flatnonzero(impossible(lat, lon)):
        raise table.error(row, why_impossible(lat[row], lon[row]))
    zeros = (lat == 0) & (lon == 0)  # what exports write for "no position"
    lat[zeros] = lon[zeros] = np.nan
    placed = np.flatnonzero(~np.isnan(lat))
    if not len(placed):
        return lat, lon
    positions = np.column_stack([lat, lon])
    # A swap that lands somewhere on Earth shows only against the other rows or the photos' tags.
    middle = np.quantile(positions[placed], 0.5, axis=0, method="lower")
    for row in np.flatnonzero(_swapped(positions, middle)):
        raise table.error(row, "latitude and longitude are swapped, going by the other rows.")
    for row in placed[:PHOTOS_TO_CROSS_CHECK]:
        if (tagged := exif_position(paths[row])) and _swapped(positions[row], np.array(tagged)):
            raise table.error(row, "latitude and longitude are swapped, going by the photo's EXIF.")
    return lat, lon


def _swapped(positions: Floats, expected: Floats) -> Bools:
    as_given = np.abs(positions - expected).max(axis=-1)
    exchanged = np.abs(positions[..., ::-1] - expected).max(axis=-1)
    swapped: Bools = (exchanged < SAME_TOWN_DEGREES) & (as_given > 5 * SAME_TOWN_DEGREES)
    return swapped
