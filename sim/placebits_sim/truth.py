"""What counts as a right answer, in evaluation, simulation and load tests alike."""

import logging
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from placebits_cloud.index.references import NO_ROWS, SAME_PLACE_M, References
from placebits_core.arrays import Ints
from placebits_core.errors import PlacebitsError
from placebits_core.geography import earth_centred
from placebits_core.inputs.listing import PhotoRecord
from placebits_proto import services_pb2 as pb

log = logging.getLogger("placebits")


def require_truth(references: pl.DataFrame, queries: Sequence[PhotoRecord], manifest: Path) -> None:
    """`references` has the columns landmark and lat, as an index's labels and a listing do."""
    labelled = (references["landmark"] != "").any() and any(query.landmark for query in queries)
    located = references["lat"].is_finite().any() and any(q.lat is not None for q in queries)
    if not (labelled or located):
        raise PlacebitsError(
            f"Nothing tells a right answer. The queries of {manifest} and the references must "
            "both have a 'landmark', or both have 'lat' and 'lon'."
        )


def is_right(query: PhotoRecord, match: pb.Match, within_m: float = SAME_PLACE_M) -> bool:
    """The same landmark or, where either photo has none, taken close enough."""
    if query.landmark and match.landmark:
        return query.landmark == match.landmark
    if query.lat is None or query.lon is None or not match.HasField("lat"):
        return False
    taken, matched = earth_centred(query.lat, query.lon), earth_centred(match.lat, match.lon)
    return math.dist(taken, matched) <= within_m


def right_references(query: PhotoRecord, photos: References, within_m: float) -> Ints:
    """The rows of all the references that `is_right` would accept."""
    close = NO_ROWS
    if query.lat is not None and query.lon is not None:
        close = photos.near(np.array(earth_centred(query.lat, query.lon)), within_m)
    if not query.landmark:
        return close
    return np.union1d(photos.showing(query.landmark), close[photos.landmarks[close] < 0])


def warn_of_references(photos: References, queries: Sequence[PhotoRecord], manifest: Path) -> None:
    """A photo that the index was built from would be found for the wrong reason.

    Its folders are not compared, since the index may know it from another starting point."""
    files = [query.name.rpartition("/")[2] for query in queries]
    file, lat = pl.col("photo").str.extract("([^/]*)$"), pl.col("lat").fill_nan(None)
    namesakes = photos.table.select(file, "landmark", lat).filter(pl.col("photo").is_in(files))
    known = set(namesakes.rows())
    seen = [q for q, name in zip(queries, files, strict=True) if (name, q.landmark, q.lat) in known]
    if seen:
        log.warning(
            "%d queries of %s, such as %s, have the names and places of photos in the index. If "
            "they are the same photos, accuracy is overstated: build the index from %s.",
            len(seen),
            manifest,
            seen[0].name,
            manifest,
        )
