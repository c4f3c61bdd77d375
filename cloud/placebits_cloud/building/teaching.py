"""The tasks that workers run on one region of an index in the making: learn it, or rehearse."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from placebits_cloud.building.journal import Journal
from placebits_cloud.building.stored_models import stored_model, stored_vocabulary
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import CodecEntry, Manifest, RegionEntry, ShardEntry
from placebits_cloud.index.references import References
from placebits_cloud.index.store import Store, wire_name
from placebits_cloud.learn.calibration import Trial, rehearse
from placebits_cloud.learn.lesson import Lesson
from placebits_cloud.learn.membership import MARGIN_M
from placebits_cloud.learn.registry import METHODS, Needs
from placebits_cloud.learn.weights import idf_of
from placebits_cloud.search.postings import pack_postings
from placebits_core.atlas import CITY_WIDE
from placebits_core.codebooks.codebook import Codebook
from placebits_core.codebooks.coder import Coder, Terms
from placebits_core.coding.position_grid import WITHHELD, PositionGrid
from placebits_core.geography import Fix
from placebits_core.vision.description import Description, Model
from placebits_core.vision.vocabulary import Vocabulary, Words

USUAL_POSITION_BYTES = 2
MAX_POSITION_BYTES = 5


@dataclass(frozen=True)
class Assignment:
    """All that decides a shard. It leaves out the other regions, which may be thousands."""

    store: Store = field(repr=False)
    city: Manifest  # with no catalog, codecs or regions
    city_photos: int
    codec: str
    entry: CodecEntry
    region: int
    photos: RegionEntry
    asked_with_a_fix: bool

    @classmethod
    def of(cls, index: Index, codec: str, region: int) -> Self:
        manifest = index.manifest
        return cls(
            index.store,
            manifest.holding([], None).model_copy(update={"catalog": "", "codecs": {}}),
            manifest.everyone.photos,
            codec,
            manifest.codecs[codec],
            region,
            manifest.regions[region],
            region != CITY_WIDE or len(manifest.regions) == 1,
        )

    @property
    def vocabulary(self) -> Vocabulary:
        return stored_vocabulary(self.store, self.city.vocabulary)


def with_shards(journal: Journal, index: Index) -> Index:
    """The index with every codec learnt for each region that has no shards yet."""
    regions, codecs = list(index.manifest.regions), index.manifest.codecs
    bare = [number for number, region in enumerate(regions) if not region.shards]
    tasks = [Assignment.of(index, codec, number) for number in bare for codec in codecs]
    shards = iter(journal.each("Learning codebooks", tasks, ShardEntry, learn_shard, tasks))
    for number in bare:
        learnt = {codec: next(shards) for codec in codecs}
        regions[number] = regions[number].model_copy(update={"shards": learnt})
    return index.with_changes(regions=regions)


def learn_shard(assignment: Assignment) -> ShardEntry:
    store, city, entry = assignment.store, assignment.city, assignment.entry
    method, lesson = METHODS[entry.method], _lesson(assignment)
    learnt, model = method.learn(lesson), _model_file(city, method.needs)
    codebook = Codebook(
        assignment.codec,
        assignment.region,
        learnt.coder,
        _grid(lesson.photos, entry),
        wire_name(model) if model else b"",
        wire_name(city.vocabulary),
        (entry.bits or 0) // 8,
    )
    return ShardEntry(
        codebook=store.put(codebook.data, ".pb"),
        codebook_bytes=len(codebook.data),
        postings=store.put_array(pack_postings(learnt.postings)),
        model=model,
    )


def rehearse_shard(task: tuple[Assignment, int]) -> list[Trial]:
    assignment, fold = task
    method, lesson = METHODS[assignment.entry.method], _lesson(assignment)
    vocabulary, embedder = assignment.vocabulary, assignment.city.embedder
    model: Model[Any] = vocabulary
    if method.needs is Needs.VECTOR and embedder:
        model = stored_model(assignment.store, embedder)

    def transmit(coder: Coder, row: int) -> Terms | None:
        known = (
            _as_if_new(lesson, row, assignment.city_photos)
            if model is vocabulary
            else lesson.photos.take(np.array([row])).vectors[0]
        )
        code = coder.encode(Description.known({model.name: known}), model)
        return coder.decode(code[: lesson.code_bits // 8 or None], lambda: vocabulary)

    return rehearse(lesson, method.rehearsed, fold, transmit)


def _as_if_new(lesson: Lesson, row: int, city_photos: int) -> Words:
    """A reference's words, less those that exist only because the tree was trained on it."""
    words = lesson.photos.words(row)
    shared = lesson.idf[words.ids] < idf_of(1.5, city_photos)
    return Words(words.ids[shared], words.places[shared])


def _lesson(assignment: Assignment) -> Lesson:
    store, city = assignment.store, assignment.city
    photos, budget_bytes = assignment.photos.references(store), (assignment.entry.bits or 0) // 8
    if budget_bytes and photos.map:
        position_bytes = USUAL_POSITION_BYTES if assignment.asked_with_a_fix else len(WITHHELD)
        budget_bytes -= min(position_bytes, budget_bytes - 1)
    idf, features = store.array(city.idf), assignment.vocabulary.features
    return Lesson(photos, idf, 8 * budget_bytes, city.use_labels, city.seed, features, city.mining)


def _model_file(city: Manifest, needs: Needs) -> str | None:
    return {Needs.WORDS: city.vocabulary, Needs.VECTOR: city.embedder}.get(needs)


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
