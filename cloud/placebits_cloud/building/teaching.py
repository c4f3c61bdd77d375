"""The tasks that workers run on one region of an index in the making: learn it, or rehearse."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from placebits_cloud.building.describing import stored_model
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import CodecEntry, ShardEntry
from placebits_cloud.index.references import References
from placebits_cloud.index.store import wire_name
from placebits_cloud.learn.calibration import Trial, rehearse
from placebits_cloud.learn.lesson import Lesson
from placebits_cloud.learn.regions import MARGIN_M
from placebits_cloud.learn.registry import METHODS, Needs
from placebits_cloud.learn.weights import idf_of
from placebits_cloud.search.postings import pack_postings
from placebits_core.atlas import CITY_WIDE
from placebits_core.codebooks.codebook import Codebook
from placebits_core.codebooks.coder import Coder, Terms
from placebits_core.description import Description, Model
from placebits_core.geography import Fix
from placebits_core.position_grid import WITHHELD, PositionGrid
from placebits_core.vocabulary import Vocabulary, Words

USUAL_POSITION_BYTES = 2
MAX_POSITION_BYTES = 5


@dataclass(frozen=True)
class Assignment:
    index: Index
    codec: str
    region: int

    @property
    def entry(self) -> CodecEntry:
        return self.index.manifest.codecs[self.codec]


def learn_shard(assignment: Assignment) -> ShardEntry:
    index, entry = assignment.index, assignment.entry
    method, lesson = METHODS[entry.method], _lesson(assignment)
    learnt, model = method.learn(lesson), _model_file(index, method.needs)
    codebook = Codebook(
        assignment.codec,
        assignment.region,
        learnt.coder,
        _grid(lesson.photos, entry),
        wire_name(model) if model else b"",
        wire_name(index.manifest.vocabulary),
        (entry.bits or 0) // 8,
    )
    return ShardEntry(
        codebook=index.store.put(codebook.data, ".pb"),
        codebook_bytes=len(codebook.data),
        postings=index.store.put_array(pack_postings(learnt.postings)),
        model=model,
    )


def rehearse_shard(task: tuple[Assignment, int]) -> list[Trial]:
    assignment, fold = task
    index, method, lesson = assignment.index, METHODS[assignment.entry.method], _lesson(assignment)
    vocabulary = _vocabulary(index)
    model: Model[Any] = vocabulary
    if method.needs is Needs.VECTOR and index.manifest.embedder:
        model = stored_model(index.store, index.manifest.embedder)

    def transmit(coder: Coder, row: int) -> Terms | None:
        known = (
            _as_if_new(lesson, row, index)
            if model is vocabulary
            else lesson.photos.take(np.array([row])).vectors[0]
        )
        code = coder.encode(Description.known({model.name: known}), model)
        return coder.decode(code[: lesson.code_bits // 8 or None], lambda: vocabulary)

    return rehearse(lesson, method.rehearsed, fold, transmit)


def _as_if_new(lesson: Lesson, row: int, index: Index) -> Words:
    """A reference's words, less those that exist only because the tree was trained on it."""
    words = lesson.photos.words(row)
    shared = lesson.idf[words.ids] < idf_of(1.5, index.manifest.regions[CITY_WIDE].photos)
    return Words(words.ids[shared], words.places[shared])


def _lesson(assignment: Assignment) -> Lesson:
    index, manifest = assignment.index, assignment.index.manifest
    photos, budget_bytes = index.references(assignment.region), (assignment.entry.bits or 0) // 8
    if budget_bytes and photos.map:
        asked_with_a_fix = assignment.region != CITY_WIDE or len(manifest.regions) == 1
        position_bytes = USUAL_POSITION_BYTES if asked_with_a_fix else len(WITHHELD)
        budget_bytes -= min(position_bytes, budget_bytes - 1)
    idf = index.store.array(manifest.idf)
    features = _vocabulary(index).features
    return Lesson(
        photos, idf, 8 * budget_bytes, manifest.use_labels, manifest.seed, features, manifest.mining
    )


def _vocabulary(index: Index) -> Vocabulary:
    return cast(Vocabulary, stored_model(index.store, index.manifest.vocabulary))


def _model_file(index: Index, needs: Needs) -> str | None:
    files = {Needs.WORDS: index.manifest.vocabulary, Needs.VECTOR: index.manifest.embedder}
    return files.get(needs)


def _grid(photos: References, entry: CodecEntry) -> PositionGrid | None:
    cells_per_sigma = METHODS[entry.method].cells_per_sigma
    if not (photos.map and cells_per_sigma):
        return None
    reach_m = np.abs(photos.xy[photos.own]).max(axis=0) + MARGIN_M
    half_width_m, half_height_m = np.ceil(reach_m).astype(int).tolist()
    # Under a budget, the finest fix may take one byte more than usual, but never the last one.
    within_budget = min(USUAL_POSITION_BYTES + 1, entry.bits // 8 - 1) if entry.bits else None
    max_bytes = within_budget or MAX_POSITION_BYTES
    grids = [
        PositionGrid(photos.map, half_width_m, half_height_m, cells_per_sigma * finer, max_bytes)
        for finer in (2, 1.6, 1.3, 1)
    ]
    # The finest of those that take the fewest bytes for an ordinary fix.
    return min(grids, key=lambda grid: len(grid.encode(Fix(grid.map.lat, grid.map.lon))))
