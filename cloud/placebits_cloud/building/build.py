"""Photos to an index. Until the last step replaces the manifest, an older index stays whole."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl
from filelock import FileLock, Timeout
from scipy import sparse

from placebits_cloud.building.describing import describe, refuse_too_many, stored_model
from placebits_cloud.building.models import complete_models, given_models
from placebits_cloud.building.options import BuildOptions
from placebits_cloud.building.surveying import Surveyor, name_flat_landmarks
from placebits_cloud.building.teaching import Assignment, learn_shard, rehearse_shard
from placebits_cloud.index.index import Index
from placebits_cloud.index.manifest import Manifest, RegionEntry
from placebits_cloud.index.references import LABELS, References
from placebits_cloud.index.store import Store
from placebits_cloud.learn.calibration import FOLDS, Trial, fit_rule
from placebits_cloud.learn.regions import learn_atlas, region_members
from placebits_cloud.learn.registry import METHODS
from placebits_cloud.learn.weights import inverse_document_frequency, tf_idf
from placebits_core.atlas import Atlas
from placebits_core.collection import read_references
from placebits_core.errors import PlacebitsError
from placebits_core.files import claim_folder
from placebits_core.generated_collection import GeneratedCollection
from placebits_core.generated_photo import stand_in_models
from placebits_core.parallel import in_parallel
from placebits_core.vocabulary import Vocabulary
from placebits_proto import codebook_pb2 as pb

REHEARSED_PHOTOS = 4000  # regions are drawn for calibration until they hold this many


@dataclass(frozen=True)
class Built:
    index: Index
    skipped: dict[str, str]  # each unreadable photo, and why


def build_index(source: Path, folder: Path, options: BuildOptions) -> Built:
    records = read_references(source)
    refuse_too_many(len(records))
    if GeneratedCollection.named(source):
        options, (vocabulary, network) = options.for_generated_photos(), stand_in_models()
    else:
        vocabulary, network = given_models(options)
    surveyor = Surveyor(records, options.use_labels, options.colmap) if options.in_3d else None
    with sole_writer(claim_folder(folder, "index")):
        store = Store(folder)
        vocabulary, embedder = complete_models(records, options, vocabulary, network)
        vocabulary_file = store.put(vocabulary.to_bytes(), ".pb")
        embedder_file = store.put(embedder.to_bytes(), ".pb") if embedder else None
        photos, skipped = describe(records, store, vocabulary_file, embedder_file)
        if surveyor:
            photos = surveyor.survey(photos, store, vocabulary_file)
            name_flat_landmarks(photos)
        return Built(learn_index(folder, photos, vocabulary_file, embedder_file, options), skipped)


def learn_index(
    folder: Path, photos: References, vocabulary: str, embedder: str | None, options: BuildOptions
) -> Index:
    """Publish an index of photos already described, by models already among the folder's files."""
    store = Store(folder)
    counts = photos.word_counts(cast(Vocabulary, stored_model(store, vocabulary)).size)
    idf = inverse_document_frequency(counts)
    looks = tf_idf(counts, idf) if options.visual_regions else sparse.csr_array(counts.shape)
    atlas = learn_atlas(
        photos if options.use_labels else photos.unlabelled(), looks, options.regions
    )
    codecs = options.codec_entries(located=bool(photos.located.any()))
    catalog = pb.Catalog(codecs=list(codecs), atlas=atlas.to_message())
    manifest = Manifest(
        seed=options.seed,
        use_labels=options.use_labels,
        features=Path(options.features).name,
        catalog=store.put(catalog.SerializeToString(), ".pb"),
        vocabulary=vocabulary,
        embedder=embedder,
        idf=store.put_array(idf),
        codecs=codecs,
        mining=options.mining,
        surveyed=photos.surveyed,
        regions=store_regions(store, atlas, photos),
    )
    index = _calibrated(with_shards(Index(store.index_folder, manifest)))
    index.manifest.publish(folder)
    return index


@contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    try:
        lock = FileLock(folder / ".lock", blocking=False).acquire()
    except Timeout:
        raise PlacebitsError(f"Another placebits is writing {folder}. Wait for it.") from None
    with lock:
        yield


def store_regions(store: Store, atlas: Atlas, photos: References) -> list[RegionEntry]:
    """The regions by number, each with its references and no shards yet."""
    regions = []
    for _, (rows, in_margin) in sorted(region_members(atlas, photos).items()):
        table = photos.take(rows).table.with_columns(in_margin=pl.Series(in_margin))
        labels, pictures = map(store.put_table, [table[LABELS.names()], table.drop(LABELS.names())])
        regions.append(RegionEntry(photos=len(rows), labels=labels, pictures=pictures))
    return regions


def with_shards(index: Index) -> Index:
    """The index with every codec learnt for each region that has no shards yet."""
    regions = list(index.manifest.regions)
    bare = [number for number, region in enumerate(regions) if not region.shards]
    tasks = [Assignment(index, codec, number) for number in bare for codec in index.manifest.codecs]
    for task, shard in zip(
        tasks, in_parallel(learn_shard, tasks, "Learning codebooks"), strict=True
    ):
        region = regions[task.region]
        regions[task.region] = region.model_copy(
            update={"shards": region.shards | {task.codec: shard}}
        )
    return index.with_changes(regions=regions)


def _calibrated(index: Index) -> Index:
    codecs, regions = index.manifest.codecs, _rehearsed_regions(index)
    # Codecs that rehearse alike, such as those that send every word, share one rehearsal.
    alike = {name: (METHODS[entry.method].rehearsed, entry.bits) for name, entry in codecs.items()}
    stand_ins = {kind: name for name, kind in alike.items()}
    tasks = [
        (Assignment(index, codec, region), fold)
        for codec in stand_ins.values()
        for region in regions
        for fold in range(FOLDS)
    ]
    trials: dict[str, list[Trial]] = {codec: [] for codec in stand_ins.values()}
    rehearsals = in_parallel(rehearse_shard, tasks, "Rehearsing")
    for (task, _), found in zip(tasks, rehearsals, strict=True):
        trials[task.codec] += found
    fits = in_parallel(fit_rule, list(trials.values()), "Calibrating")
    rules = dict(zip(stand_ins, fits, strict=True))
    return index.with_changes(
        codecs={
            name: entry.model_copy(update={"rule": rules[alike[name]]})
            for name, entry in codecs.items()
        }
    )


def _rehearsed_regions(index: Index) -> Sequence[int]:
    drawn = np.random.default_rng(index.manifest.seed).permutation(index.catalog.atlas.regions)
    photos = np.cumsum([index.manifest.regions[region].photos for region in drawn])
    chosen: list[int] = drawn[: np.searchsorted(photos, REHEARSED_PHOTOS) + 1].tolist()
    return chosen
