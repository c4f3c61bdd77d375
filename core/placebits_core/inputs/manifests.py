"""A CSV manifest of photos, and the usual mistakes in one."""

import os
import re
from pathlib import Path

import numpy as np
import polars as pl

from placebits_core.arrays import Bools, Floats
from placebits_core.errors import unknown_name, warn_once
from placebits_core.inputs.coordinates import (
    POSITION_HEADINGS,
    impossible,
    may_hold_positions,
    read_positions,
    why_impossible,
)
from placebits_core.inputs.listing import COLUMNS, Listing
from placebits_core.inputs.paths import Locator, relative_name
from placebits_core.inputs.reading import folded
from placebits_core.inputs.tables import Headings, Table, heading_key, read_table
from placebits_core.vision.photos import exif_position

HEADINGS: Headings = {
    "path": (
        *("path", "filepath", "imagepath", "photopath", "sourcefile", "filename", "file"),
        *("image", "photo", "imagename", "img", "imagefile", "photofile"),
    ),
    "landmark": ("landmark", "landmarks", "landmarkname", "landmarkid", "label", "place"),
    **POSITION_HEADINGS,
    "split": ("split",),
    "group": ("group", "groupid", "sequenceid"),
}
# These name the landmark in some manifests, and only its kind, such as "church", in others.
LIKE_LANDMARK = re.compile("(building|category|class|monument|place|poi|site)(name|id|label)?")
IS_QUERY = {
    **dict.fromkeys(["query", "queries", "test"], True),
    **dict.fromkeys(["", "reference", "references", "ref", "train", "database", "gallery"], False),
}
SAME_TOWN_DEGREES = 0.2
FAR_DEGREES = 2  # Cairo and Alexandria, which mirror each other, are nearer than this
PHOTOS_TO_CROSS_CHECK = 5


def read_manifest(source: Path) -> Listing:
    """Its photos in order, each once. A position is NaN where the manifest gives none."""
    table = read_table(source, HEADINGS, required=[["path"]])
    _warn_of_ignored_columns(table)
    folder = str(source.parent.resolve())
    paths = _paths(table, folder)
    lat, lon = _positions(table, paths)
    # A list may hold a million strings, so each is packed before the next is made.
    columns = {
        "path": pl.Series(list(map(os.fsencode, paths)), dtype=pl.Binary),
        "photo": pl.Series([relative_name(path, folder) for path in paths]),
        "landmark": pl.Series(table.labels("landmark")),
        "lat": lat,
        "lon": lon,
        "is_query": _splits(table),
        "group": pl.Series(table.labels("group")),
    }
    return Listing(_without_repeats(pl.DataFrame(columns, COLUMNS), table))


def _warn_of_ignored_columns(table: Table) -> None:
    """Unknown columns are ignored, but what looks like a missing one must not go unsaid."""
    filled = {heading: sample for heading, sample in table.others.items() if sample.strip()}
    positions = [heading for heading in filled if may_hold_positions(heading, filled[heading])]
    if positions and "lat" not in table.cells:
        warn_once(
            f"{table.path}: no positions are read from {' and '.join(map(repr, positions[:2]))}. "
            "To use them, give WGS 84 degrees in two columns, 'lat' and 'lon'."
        )
    landmarks = [heading for heading in filled if LIKE_LANDMARK.fullmatch(heading_key(heading))]
    if landmarks and "landmark" not in table.cells:
        warn_once(
            f"{table.path}: the column {landmarks[0]!r} is ignored. If it names each photo's "
            "landmark, rename it 'landmark'."
        )


def _paths(table: Table, folder: str) -> list[str]:
    cells = table.text("path")
    if "" in cells:
        raise table.error(cells.index(""), "the row has no path. Give one, or delete the row.")
    return list(map(Locator(folder).locate, cells))


def _splits(table: Table) -> list[bool]:
    labels = table.labels("split")
    is_query = {}
    for label in dict.fromkeys(labels):
        if (split := folded(label)) not in IS_QUERY:
            mistake = unknown_name("split", split, ["query", "reference"])
            raise table.error(labels.index(label), str(mistake))
        is_query[label] = IS_QUERY[split]
    return list(map(is_query.__getitem__, labels))


def _without_repeats(photos: pl.DataFrame, table: Table) -> pl.DataFrame:
    if photos["path"].n_unique() == photos.height:
        return photos
    distinct = photos.with_row_index().unique(COLUMNS.names(), keep="first", maintain_order=True)
    for row, path, name, *_ in distinct.filter(~pl.col("path").is_first_distinct()).iter_rows():
        line = table.lines[distinct.filter(path=path)["index"][0]]
        raise table.error(row, f"{name} is also on line {line}, with other values. Keep one.")
    return distinct.drop("index")


def _positions(table: Table, paths: list[str]) -> tuple[Floats, Floats]:
    lat, lon = read_positions(table)
    for row in np.flatnonzero(impossible(lat, lon)):
        raise table.error(row, why_impossible(lat[row], lon[row]))
    zeros = (lat == 0) & (lon == 0)  # what exports write for "no position"
    lat[zeros] = lon[zeros] = np.nan
    if not np.isnan(lat).all():
        _check_order(table, paths, np.column_stack([lat, lon]))
    return lat, lon


def _check_order(table: Table, paths: list[str], positions: Floats) -> None:
    """A swap that lands somewhere on Earth shows only against other rows or the photos' tags."""
    problem = "latitude and longitude are swapped"
    placed = np.flatnonzero(~np.isnan(positions[:, 0]))
    middle = np.quantile(positions[placed], 0.5, axis=0, method="lower")
    for row in np.flatnonzero(_swapped(positions, middle)):
        raise table.error(row, f"{problem}, going by the other rows.")
    for above in np.flatnonzero(_swapped(positions[1:], positions[:-1])):  # of several cities
        raise table.error(above + 1, f"{problem}, here or in the row above.")
    for row in placed[:PHOTOS_TO_CROSS_CHECK]:
        tagged = exif_position(Path(paths[row]))
        if tagged and _swapped(positions[row], np.array(tagged)):
            raise table.error(row, f"{problem}, going by the photo's EXIF.")


def _swapped(positions: Floats, expected: Floats) -> Bools:
    as_given = np.abs(positions - expected).max(axis=-1)
    exchanged = np.abs(positions[..., ::-1] - expected).max(axis=-1)
    swapped: Bools = (exchanged < SAME_TOWN_DEGREES) & (as_given > FAR_DEGREES)
    return swapped
