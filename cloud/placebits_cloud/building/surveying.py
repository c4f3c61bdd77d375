"""The pass that gives references their point clouds, for the codecs that learn from them."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import polars as pl

from placebits_cloud.building.albums import put_in_albums, with_pictures
from placebits_cloud.building.stored_models import stored_vocabulary
from placebits_cloud.index.index import Index
from placebits_cloud.index.references import References, Sightings
from placebits_cloud.index.store import Store
from placebits_cloud.learn.weights import inverse_document_frequency, tf_idf
from placebits_cloud.structure.targets import targets_of
from placebits_core.execution.parallel import in_parallel
from placebits_core.extras import require_extra
from placebits_core.inputs.listing import PhotoRecord
from placebits_core.stamps import files_stamp

log = logging.getLogger("placebits")


class Surveyor:
    """Made before any work, so that a missing extra or a wrong model costs none."""

    def __init__(
        self, records: Iterable[PhotoRecord], use_labels: bool, colmap: Path | None = None
    ) -> None:
        require_extra("sfm", "Learning patterns from point clouds")
        from placebits_cloud.structure.given import find_models

        self._records, self._use_labels = {record.name: record for record in records}, use_labels
        self._given = find_models(colmap, list(self._records.values())) if colmap else []

    @property
    def stamp(self) -> tuple[str, str]:
        """Changes if a given model does."""
        files = sorted(file for model in self._given for file in model.folder.iterdir())
        return repr(files), files_stamp(files)

    def surveyed_roll(self, roll: References, store: Store, vocabulary: str) -> References:
        return put_in_albums(store, self.survey(with_pictures(store, roll), store, vocabulary))

    def survey(self, photos: References, store: Store, vocabulary: str) -> References:
        """The photos with their sightings. What a given model shows is not reconstructed."""
        names, words = photos.table["photo"], stored_vocabulary(store, vocabulary)
        found: dict[str, Sightings] = {}
        for model in self._given:
            free = {*names} - found.keys()
            found |= model.sightings({n: self._records[n].description() for n in free}, words)
        counts = photos.word_counts(words.size)
        histograms = tf_idf(counts, inverse_document_frequency(counts))
        targets = [
            [self._records[name] for name in names[rows]]
            for rows in targets_of(photos, histograms, self._use_labels)
            if found.keys().isdisjoint(names[rows])
        ]
        work = partial(_reconstructed, store, vocabulary)
        for sightings in in_parallel(work, targets, "Reconstructing"):
            found |= sightings
        column = [found[name].tobytes() if name in found else None for name in names]
        return References(photos.table.with_columns(sightings=pl.Series(column, dtype=pl.Binary)))


def name_flat_landmarks(index: Index) -> None:
    if index.manifest.surveyed and (flat := index.references().flat_landmarks()):
        log.warning("These landmarks have no point cloud, and use 2D patterns: %s", ", ".join(flat))


def _reconstructed(
    store: Store, vocabulary: str, target: list[PhotoRecord]
) -> dict[str, Sightings]:
    from placebits_cloud.structure.survey import survey  # which needs the extra

    words = stored_vocabulary(store, vocabulary)
    found = survey([record.description() for record in target], words)
    return {target[number].name: sightings for number, sightings in found.items()}
